; EXPECT: refines
; Each operand may be `undef`, and is still used once.
define float @f(i32 %x, i32 %y, float %p, float %q) {
  %a = mul i32 %x, %y
  %d = sub i32 %a, %y
  %c = icmp eq i32 %d, 0
  %r = select i1 %c, float %p, float %q
  ret float %r
}
