; Each arm uses its own descriptor, at a uniform index. One access at a selected index is undefined in Vulkan.
; RUN: eqflow opt %s | FileCheck %s
; CHECK-COUNT-2: = call {{.*}}@llvm.spv.resource.handlefrombinding
; TARGETS: vulkan

target datalayout = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-n8:16:32:64-G10"
target triple = "spirv-unknown-vulkan1.3-compute"

@name = private constant [2 x i8] c"a\00"

define void @main() #0 {
entry:
  %id = call i32 @llvm.spv.thread.id.i32(i32 0)
  %a = call i32 @llvm.spv.group.id.i32(i32 0)
  %b = call i32 @llvm.spv.group.id.i32(i32 1)
  %low = icmp ult i32 %id, 4
  br i1 %low, label %left, label %right

left:
  %ha = call target("spirv.VulkanBuffer", [0 x i32], 12, 1) @llvm.spv.resource.handlefrombinding.tspirv.VulkanBuffer_a0i32_12_1t(i32 0, i32 0, i32 8, i32 %a, ptr @name)
  %p = call ptr addrspace(11) @llvm.spv.resource.getpointer.p11.tspirv.VulkanBuffer_a0i32_12_1t(target("spirv.VulkanBuffer", [0 x i32], 12, 1) %ha, i32 %id)
  store i32 1, ptr addrspace(11) %p, align 4
  br label %done

right:
  %hb = call target("spirv.VulkanBuffer", [0 x i32], 12, 1) @llvm.spv.resource.handlefrombinding.tspirv.VulkanBuffer_a0i32_12_1t(i32 0, i32 0, i32 8, i32 %b, ptr @name)
  %q = call ptr addrspace(11) @llvm.spv.resource.getpointer.p11.tspirv.VulkanBuffer_a0i32_12_1t(target("spirv.VulkanBuffer", [0 x i32], 12, 1) %hb, i32 %id)
  store i32 1, ptr addrspace(11) %q, align 4
  br label %done

done:
  ret void
}

declare i32 @llvm.spv.group.id.i32(i32) #1

declare ptr addrspace(11) @llvm.spv.resource.getpointer.p11.tspirv.VulkanBuffer_a0i32_12_1t(target("spirv.VulkanBuffer", [0 x i32], 12, 1), i32) #2

declare target("spirv.VulkanBuffer", [0 x i32], 12, 1) @llvm.spv.resource.handlefrombinding.tspirv.VulkanBuffer_a0i32_12_1t(i32, i32, i32, i32, ptr) #2

declare i32 @llvm.spv.thread.id.i32(i32) #1

attributes #0 = { "hlsl.numthreads"="8,1,1" "hlsl.shader"="compute" }
attributes #1 = { nounwind willreturn memory(none) }
attributes #2 = { nocallback nofree nosync nounwind willreturn memory(none) }
