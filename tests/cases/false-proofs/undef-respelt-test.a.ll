; EXPECT: differ
; If %x is `undef`, the second version may find that it is neither less than 8 nor more than 7.
define i1 @f(i32 %x) {
  %c = icmp ule i32 %x, -1
  ret i1 %c
}
