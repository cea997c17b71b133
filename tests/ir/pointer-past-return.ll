; Vulkan has no phi of pointers. The address is computed again after the loop.
; RUN: eqflow opt %s | llc-22 -O0 -filetype=obj | spirv-val -
; TARGETS: vulkan

target triple = "spirv-unknown-vulkan1.3-compute"
@table = internal addrspace(3) global [64 x i32] undef
define void @main() #0 {
entry:
  %id = call i32 @llvm.spv.thread.id.i32(i32 0)
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %probe ]
  %full = icmp eq i32 %i, %id
  br i1 %full, label %give.up, label %probe
probe:
  %slot = getelementptr [64 x i32], ptr addrspace(3) @table, i32 0, i32 %i
  %old = load i32, ptr addrspace(3) %slot
  %next = add i32 %i, 1
  %free = icmp eq i32 %old, 0
  br i1 %free, label %claim, label %head
claim:
  store i32 %id, ptr addrspace(3) %slot
  ret void
give.up:
  ret void
}
attributes #0 = { "hlsl.numthreads"="8,1,1" "hlsl.shader"="compute" }
