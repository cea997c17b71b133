define i1 @f(i32 %x) {
  %a = icmp ult i32 %x, 8
  %b = icmp ugt i32 %x, 7
  %c = or i1 %a, %b
  ret i1 %c
}
