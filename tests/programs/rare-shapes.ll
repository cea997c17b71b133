; Shapes that the hunt seldom or never makes, as a corpus for `eqflow check`. The test puts numbers in for COUNT.

declare void @emit(i32)

define void @two_latches(i32 %x) {
entry:
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %a, %left ], [ %b, %right ]
  %more = icmp ult i32 %i, COUNT
  br i1 %more, label %body, label %done
body:
  %p = icmp ult i32 %i, %x
  br i1 %p, label %left, label %right
left:
  store i32 %i, ptr @seen
  call void @emit(i32 %i)
  call void @emit(i32 %x)
  %a = add i32 %i, 1
  br label %head
right:
  call void @emit(i32 %i)
  call void @emit(i32 %x)
  %b = add i32 %i, 1
  br label %head
done:
  ret void
}

@seen = global i32 0

define void @comparison_before_switch(i32 %x) {
entry:
  %p = icmp eq i32 %x, COUNT
  br i1 %p, label %done, label %rest
rest:
  switch i32 %x, label %done [ i32 100, label %one  i32 101, label %two ]
one:
  call void @emit(i32 1)
  br label %done
two:
  call void @emit(i32 2)
  br label %done
done:
  ret void
}
