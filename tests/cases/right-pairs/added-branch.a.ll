; The second version branches round a division, on a condition that the first only selects by. A load and a loop follow.
define void @skips(i1 %p, i1 %q, float %x, i32 %n, ptr %m) {
entry:
  %slow = fdiv float 1.0, %x
  %v = select i1 %p, float %slow, float %x
  br i1 %q, label %fetch, label %ready
fetch:
  %held = load i32, ptr %m
  br label %ready
ready:
  %start = phi i32 [ %held, %fetch ], [ 0, %entry ]
  br label %head
head:
  %i = phi i32 [ %start, %ready ], [ %j, %head ]
  %at = getelementptr i32, ptr %m, i32 %i
  %j = load i32, ptr %at
  %more = icmp ult i32 %j, %n
  br i1 %more, label %head, label %done
done:
  store float %v, ptr %m
  ret void
}
