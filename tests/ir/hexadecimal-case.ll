; A case spelled u0x10 is the case 16.
; RUN: status=0; eqflow opt %s | lli-22 || status=$?; test $status = 3

define i32 @f(i32 %x) {
entry:
  switch i32 %x, label %no [ i32 u0x10, label %yes  i32 3, label %yes ]
yes:
  br label %done
no:
  br label %done
done:
  %r = phi i32 [ 1, %yes ], [ 0, %no ]
  ret i32 %r
}
define i32 @g(i32 %x) {
entry:
  switch i32 %x, label %no [ i32 u0x10, label %arm ]
arm:
  %c = icmp eq i32 %x, 16
  br i1 %c, label %yes, label %no
yes:
  ret i32 2
no:
  ret i32 0
}
define i32 @main() {
  %a = call i32 @f(i32 16)
  %b = call i32 @g(i32 16)
  %r = add i32 %a, %b
  ret i32 %r
}
