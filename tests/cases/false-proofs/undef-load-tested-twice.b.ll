define i1 @f(ptr noundef %p) {
  %x = load i32, ptr %p
  %low = icmp ult i32 %x, 5
  %high = icmp uge i32 %x, 5
  %r = or i1 %low, %high
  ret i1 %r
}
