; EXPECT: differ
; From the second trip on, %x is undef. A passes an even number and B any.
declare void @use(i32)
define void @f(i32 noundef %n) {
entry:
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %head ]
  %x = phi i32 [ 1, %entry ], [ undef, %head ]
  %r = shl i32 %x, 1
  call void @use(i32 %r)
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %head, label %done
done:
  ret void
}
