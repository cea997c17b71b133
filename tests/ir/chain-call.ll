; Only unreachable or llvm.amdgcn.unreachable may follow a chain call.
; RUN: eqflow opt %s | opt-22 -passes=verify -disable-output
; TARGETS: amdgpu

target triple = "amdgcn-amd-amdpal"
define amdgpu_cs_chain void @stage(ptr inreg %next, i32 inreg %s, i32 %v, ptr addrspace(1) %out) {
entry:
  %alive = icmp ne i32 %v, 0
  br i1 %alive, label %onward, label %finish
onward:
  call void (ptr, i32, i32, i32, i32, ...) @llvm.amdgcn.cs.chain.p0.i32.i32.i32(ptr %next, i32 -1, i32 inreg %s, i32 %v, i32 0)
  unreachable
finish:
  store i32 %s, ptr addrspace(1) %out
  ret void
}
declare void @llvm.amdgcn.cs.chain.p0.i32.i32.i32(ptr, i32, i32, i32, i32 immarg, ...) convergent noreturn nounwind
