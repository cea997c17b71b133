; EXPECT: differ
; If the memory is undef, A still gives true. Each test of B sees another value.
define i1 @f(ptr noundef %p) {
  %x = load i32, ptr %p
  %r = icmp ule i32 %x, -1
  ret i1 %r
}
