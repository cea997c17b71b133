; EXPECT: differ
; With %c undef, B may subtract %d from %a, and A never does.
define i32 @f(i1 %c, i32 noundef %a, i32 noundef %b, i32 noundef %d) {
  %x = sub i32 %a, %b
  %y = sub i32 %b, %d
  %r = select i1 %c, i32 %x, i32 %y
  ret i32 %r
}
