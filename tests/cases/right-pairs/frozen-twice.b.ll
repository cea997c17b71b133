define void @twice(i32 %x, i32 %y, i1 %p, ptr %m) {
entry:
  %a = udiv i32 %x, %y
  %b = freeze i32 %a
  store i32 %b, ptr %m
  br i1 %p, label %again, label %done
again:
  %c = udiv i32 %y, %x
  %d = freeze i32 %a
  %e = add i32 %c, %d
  store i32 %e, ptr %m
  ret void
done:
  ret void
}
