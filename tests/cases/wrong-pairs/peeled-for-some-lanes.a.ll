; B peels the first trip for the lanes with %p only, so they miss the others on every trip.
target triple = "amdgcn-amd-amdhsa"
declare i32 @wave(i32) convergent
define void @f(i1 noundef %p) convergent {
entry:
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %head ]
  call i32 @wave(i32 %i)
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 3
  br i1 %more, label %head, label %done
done:
  ret void
}
