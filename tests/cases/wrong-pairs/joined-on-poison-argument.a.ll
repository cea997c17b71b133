; Two branches become a plain `or`, but `%height` may be poison.
define void @bounds(i32 %x, i32 %y, i32 %width, i32 %height, ptr %m) {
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
declare i32 @index(i32) nounwind willreturn memory(none)
