define void @skips(i1 %p, i1 %q, float %x, i32 %n, ptr %m) {
entry:
  %test = freeze i1 %p
  br i1 %test, label %divide, label %join
divide:
  %slow = fdiv float 1.0, %x
  br label %join
join:
  %v = phi float [ %slow, %divide ], [ %x, %entry ]
  br i1 %q, label %fetch, label %ready
fetch:
  %held = load i32, ptr %m
  br label %ready
ready:
  %start = phi i32 [ %held, %fetch ], [ 0, %join ]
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
