; Without %p, the two selects on `undef` need not pick the same arm, so the result may be 1.
; RUN: sed 's/ret i32 %r/ret i32 0/' %s > %t.ll && ! eqflow verify --require proved %t.ll %s
define i32 @f(i1 noundef %p, i32 noundef %x) {
  %v = select i1 %p, i32 %x, i32 undef
  %c = icmp eq i32 %v, 0
  %one = select i1 %c, i32 1, i32 0
  %r = select i1 %c, i32 0, i32 %one
  ret i32 %r
}
