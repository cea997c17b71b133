; The loop's region ends at the wave call in `leave`. The anchor lies outside it, in that block or in its own.
; RUN: eqflow opt %s --rules simplifycfg -o %t; eqflow verify %s %t; cat %t | FileCheck %s
; CHECK-NOT: after:

define i32 @f(i32 %a, i32 %b, i32 %c) convergent {
entry:
  %whole = call token @llvm.experimental.convergence.entry()
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %head ]
  %trip = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %whole) ]
  %next = add i32 %i, 1
  %trips = and i32 %c, 7
  %done = icmp ugt i32 %next, %trips
  br i1 %done, label %leave, label %head
leave:
  %inside = call i32 @wave(i32 %i) [ "convergencectrl"(token %trip) ]
  br label %after
after:
  %anchor = call token @llvm.experimental.convergence.anchor()
  %outside = call i32 @wave(i32 %inside) [ "convergencectrl"(token %anchor) ]
  ret i32 %outside
}

declare i32 @wave(i32) convergent nounwind
