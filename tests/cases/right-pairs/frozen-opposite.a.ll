; EXPECT: refines
; The select may go as the freeze of the opposite flag does.
define i32 @f(i1 %c, i32 %x, i32 %y) {
entry:
  %r = select i1 %c, i32 %x, i32 %y
  ret i32 %r
}
