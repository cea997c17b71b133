define void @bounds(i32 %x, i32 %y, i32 %width, i32 noundef %height, ptr %m) {
entry:
  %i = call i32 @index(i32 %y)
  %wide = icmp sge i32 %x, %width
  %far = icmp sge i32 %y, %height
  %out = or i1 %wide, %far
  br i1 %out, label %done, label %inside
inside:
  store i32 %i, ptr %m
  br label %done
done:
  ret void
}
declare i32 @index(i32) nounwind willreturn memory(none)
