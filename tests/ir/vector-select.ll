; Before SPIR-V 1.4, a select needs as many conditions as components.
; RUN: eqflow opt %s | llc-22 -O0 -filetype=obj | spirv-val -
; TARGETS: generic

target triple = "spirv64v1.3-unknown-unknown"
define spir_kernel void @k(ptr addrspace(1) %p, i32 %n) {
entry:
  %old = load <4 x float>, ptr addrspace(1) %p
  %low = icmp ult i32 %n, 4
  br i1 %low, label %square, label %done
square:
  %new = fmul <4 x float> %old, %old
  br label %done
done:
  %v = phi <4 x float> [ %new, %square ], [ %old, %entry ]
  store <4 x float> %v, ptr addrspace(1) %p
  ret void
}
