define i32 @f(i32 %x) {
  %r = add i32 %x, %x
  ret i32 %r
}
