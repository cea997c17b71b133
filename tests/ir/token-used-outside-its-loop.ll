; Lanes meet at @wave only if they leave the loop on the same trip. A run that does not structure is not to blame for a
; loop nest that says otherwise, but its result does not suit the back end. A run that structures has to repair the nest.
; RUN: eqflow opt %s --rules branch-folder --verify -o %t
; RUN: (eqflow verify %s %t || true) | grep 'reconverges by the loop nest'
; RUN: eqflow opt %s --verify -o %t
target triple = "amdgcn-amd-amdhsa"

define i32 @f(i32 %trips) convergent {
entry:
  %whole = call token @llvm.experimental.convergence.entry()
  %last = and i32 %trips, 3
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %trip = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %whole) ]
  %next = add i32 %i, 1
  %is.last = icmp eq i32 %i, %last
  br i1 %is.last, label %done, label %latch
latch:
  br label %loop
done:
  %gathered = call i32 @wave(i32 1) [ "convergencectrl"(token %trip) ]
  ret i32 %gathered
}

declare i32 @wave(i32) convergent
