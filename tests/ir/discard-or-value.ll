; llc deletes the branch after a discard, so no phi may list that edge.
; RUN: eqflow opt %s | llc-22 -O0 -filetype=obj | spirv-val -
; TARGETS: vulkan

target triple = "spirv-unknown-vulkan1.3-pixel"
@out = internal addrspace(10) global float undef
@in = internal addrspace(10) global float undef
@alpha = internal addrspace(10) global float undef
define void @main() #0 {
entry:
  %x = load float, ptr addrspace(10) @in
  %masked = fcmp olt float %x, 8.0
  br i1 %masked, label %test, label %shade
test:
  %edge = fcmp olt float %x, 0.5
  br i1 %edge, label %drop, label %keep
drop:
  call void @llvm.spv.discard()
  unreachable
keep:
  %a = load float, ptr addrspace(10) @alpha
  br label %shade
shade:
  %v = phi float [ %x, %entry ], [ %a, %keep ]
  store float %v, ptr addrspace(10) @out
  ret void
}
attributes #0 = { "hlsl.shader"="pixel" }
