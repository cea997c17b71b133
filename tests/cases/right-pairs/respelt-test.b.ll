define float @f(i32 %x, i32 %y, float %p, float %q) {
  %a = mul i32 %x, %y
  %c = icmp eq i32 %a, %y
  %r = select i1 %c, float %p, float %q
  ret float %r
}
