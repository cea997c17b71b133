; Two branches become a plain `or`. Both operands of the second test are `noundef`: one as an argument, one in a call.
define void @bounds(i32 %x, i32 %y, i32 %width, i32 noundef %height, ptr %m) {
entry:
  %i = call i32 @index(i32 noundef %y)
  %wide = icmp sge i32 %x, %width
  br i1 %wide, label %done, label %second
second:
  %far = icmp sge i32 %y, %height
  br i1 %far, label %done, label %inside
inside:
  store i32 %i, ptr %m
  br label %done
done:
  ret void
}
declare i32 @index(i32) convergent nounwind willreturn memory(none)
