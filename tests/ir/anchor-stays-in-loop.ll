; The way back from `vote` is never taken, but without it the anchor would gather the lanes of all trips.
; RUN: eqflow why %s vote --rule fold-known-branch --target generic | FileCheck %s
; CHECK: would leave a loop

define i32 @f(i32 %a, i32 %b, i32 %c) convergent {
entry:
  %whole = call token @llvm.experimental.convergence.entry()
  %trips = and i32 %c, 7
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %head ], [ %next, %vote ]
  %trip = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %whole) ]
  %next = add i32 %i, 1
  %done = icmp ugt i32 %next, %trips
  br i1 %done, label %vote, label %head
vote:
  %anchor = call token @llvm.experimental.convergence.anchor()
  br i1 false, label %head, label %leave
leave:
  %sum = call i32 @wave(i32 %i) [ "convergencectrl"(token %anchor) ]
  ret i32 %sum
}

declare i32 @wave(i32) convergent nounwind
