; A lifetime marker takes an alloca and never a phi. Dropping both markers is allowed.
; RUN: eqflow opt %s | opt-22 -passes=verify -disable-output
; TARGETS: amdgpu

target triple = "amdgcn-amd-amdhsa"
target datalayout = "A5"
define void @f(i32 %n, ptr addrspace(1) %out) {
entry:
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp ult i32 %i, %n
  br i1 %more, label %body, label %none
body:
  %tmp = alloca i32, addrspace(5)
  call void @llvm.lifetime.start.p5(ptr addrspace(5) %tmp)
  %hit = call i1 @fill(ptr addrspace(5) %tmp)
  %next = add i32 %i, 1
  br i1 %hit, label %found, label %head
found:
  %v = load i32, ptr addrspace(5) %tmp
  call void @llvm.lifetime.end.p5(ptr addrspace(5) %tmp)
  store i32 %v, ptr addrspace(1) %out
  ret void
none:
  ret void
}
declare i1 @fill(ptr addrspace(5)) nounwind
