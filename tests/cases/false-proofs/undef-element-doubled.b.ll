define i32 @f(i32 noundef %a) {
  %v = insertelement <2 x i32> undef, i32 %a, i32 0
  %x = extractelement <2 x i32> %v, i32 1
  %r = add i32 %x, %x
  ret i32 %r
}
