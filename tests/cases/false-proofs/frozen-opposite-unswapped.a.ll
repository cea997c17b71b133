; EXPECT: differ
; The branch is on the opposite flag, and its arms are those of the select.
define i32 @f(i1 %c, i32 %x, i32 %y) {
entry:
  %r = select i1 %c, i32 %x, i32 %y
  ret i32 %r
}
