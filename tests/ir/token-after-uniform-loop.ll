; After a loop that all lanes leave together, its token is used under a divergent branch, and in a divergent loop.
; RUN: eqflow opt %s | FileCheck %s
; CHECK-NOT: flow

target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @selection(i32 %a, i32 %b, i32 %c) convergent {
entry:
  %whole = call token @llvm.experimental.convergence.entry()
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %head ]
  %trip = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %whole) ]
  %next = add i32 %i, 1
  %trips = and i32 %a, 7
  %done = icmp ugt i32 %next, %trips
  br i1 %done, label %leave, label %head
leave:
  %odd = trunc i32 %lane to i1
  br i1 %odd, label %vote, label %after
vote:
  %sum = call i32 @wave(i32 %i) [ "convergencectrl"(token %trip) ]
  call void @emit(i32 %sum)
  br label %after
after:
  %all = call i32 @wave(i32 %i) [ "convergencectrl"(token %whole) ]
  call void @emit(i32 %all)
  ret void
}

define amdgpu_kernel void @loop(i32 %a, i32 %b, i32 %c) convergent {
entry:
  %whole = call token @llvm.experimental.convergence.entry()
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %head ]
  %trip = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %whole) ]
  %next = add i32 %i, 1
  %trips = and i32 %a, 7
  %done = icmp ugt i32 %next, %trips
  br i1 %done, label %inner, label %head
inner:
  %left = phi i32 [ %lane, %head ], [ %half, %inner ]
  %turn = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %trip) ]
  %sum = call i32 @wave(i32 %left) [ "convergencectrl"(token %turn) ]
  call void @emit(i32 %sum)
  %half = lshr i32 %left, 1
  %none = icmp eq i32 %half, 0
  br i1 %none, label %after, label %inner
after:
  %all = call i32 @wave(i32 %i) [ "convergencectrl"(token %whole) ]
  call void @emit(i32 %all)
  ret void
}

declare i32 @wave(i32) convergent nounwind
declare void @emit(i32) nounwind
declare i32 @llvm.amdgcn.workitem.id.x()
