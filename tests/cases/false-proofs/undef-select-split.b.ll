define i32 @f(i1 %c, i32 noundef %a, i32 noundef %b, i32 noundef %d) {
  %x = select i1 %c, i32 %a, i32 %b
  %y = select i1 %c, i32 %b, i32 %d
  %r = sub i32 %x, %y
  ret i32 %r
}
