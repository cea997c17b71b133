; EXPECT: differ
; With %x undef, A gives an even number and B any.
define i32 @f(i32 %x) {
  %r = mul i32 %x, 2
  ret i32 %r
}
