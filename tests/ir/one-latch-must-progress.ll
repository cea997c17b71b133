; Only one back edge promises progress. The program never ends, and may not be made to.
; RUN: eqflow opt %s | clang-22 -w -O2 -x ir - -o %t && { status=0; timeout 1 ./%t || status=$?; test $status = 124; }

define i32 @f(i32 %x0, i32 %n) noinline {
entry:
  br label %h
h:
  %x = phi i32 [%x0, %entry], [%y, %h], [%y, %b]
  %y = mul i32 %x, %n
  %a = icmp eq i32 %y, 5
  br i1 %a, label %h, label %b, !llvm.loop !0
b:
  %c = icmp ne i32 %y, 7
  br i1 %c, label %h, label %out
out:
  ret i32 0
}
define i32 @main(i32 %c) {
  %r = call i32 @f(i32 2, i32 %c)
  ret i32 %r
}
!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.mustprogress"}
