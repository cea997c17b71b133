; Two branches become a plain `or`, but only one path has passed `%y` as `noundef`.
define void @bounds(i32 %x, i32 %y, i1 %p, ptr %m) {
entry:
  br i1 %p, label %call, label %test
call:
  call void @use(i32 noundef %y)
  br label %test
test:
  %wide = icmp sge i32 %x, 4
  br i1 %wide, label %done, label %second
second:
  %far = icmp sge i32 %y, 4
  br i1 %far, label %done, label %inside
inside:
  store i32 1, ptr %m
  br label %done
done:
  ret void
}
declare void @use(i32)
