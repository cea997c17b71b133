declare void @use(float)
define void @f(float noundef %y, float noundef %z, i32 noundef %n) {
entry:
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %head ]
  %q = fdiv arcp afn float %y, %z
  call void @use(float %q)
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %head, label %done
done:
  ret void
}
