; EXPECT: differ
; The element is undef. A gives an even number and B any.
define i32 @f(i32 noundef %a) {
  %v = insertelement <2 x i32> undef, i32 %a, i32 0
  %x = extractelement <2 x i32> %v, i32 1
  %r = shl i32 %x, 1
  ret i32 %r
}
