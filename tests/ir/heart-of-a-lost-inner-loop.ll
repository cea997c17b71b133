; The inner loop never repeats, so its heart becomes a copy of the outer one's. When the first trip is threaded past
; the test, that copy has to stay with the outer heart.
; RUN: eqflow opt %s --target amdgpu --size | grep '^  %gathered = .*token %outer.trip'
target triple = "amdgcn-amd-amdhsa"

define void @f(i1 inreg %stop) convergent {
entry:
  %whole = call token @llvm.experimental.convergence.entry()
  br label %outer
outer:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %outer.trip = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %whole) ]
  br label %inner
inner:
  %inner.trip = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %outer.trip) ]
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 6
  br i1 %more, label %body, label %done
body:
  %gathered = call i32 @wave(i32 %i) [ "convergencectrl"(token %inner.trip) ]
  br label %latch
latch:
  br label %outer
done:
  ret void
}

declare i32 @wave(i32) convergent
