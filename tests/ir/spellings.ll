; Typed pointers, quoted and implicit names, an array after a phi, several instructions on a line, and `musttail`.
; RUN: eqflow opt %s | FileCheck %s
; CHECK: %"the \22sum\22" = add i32 %0, 1
; CHECK-NEXT: select
; CHECK: musttail call
; CHECK-NEXT: ret
; TARGETS: generic nvptx

%pair = type { i32, i32 }

define [2 x i32] @"odd name"(i32, %pair* %p, i1 %c) { br i1 %c, label %"a b", label %2
"a b": %"the \22sum\22" = add i32 %0, 1  br label %2
  %3 = phi i32 [ %"the \22sum\22", %"a b" ], [ 0, %1 ] ; a comment with a }
  %field = getelementptr %pair, %pair* %p, i32 0, i32 1
  store i32 %3, i32* %field
  br label %last
last:
  %r = phi [2 x i32] [ [i32 1, i32 2], %2 ]
  ret [2 x i32] %r
}

define i32 @tail(i32 %x) {
entry:
  br label %rest
rest:
  %r = musttail call i32 @tail(i32 %x)
  ret i32 %r
}
