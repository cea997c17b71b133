; A select between two by-value kernel parameters forces both into local memory.
; RUN: eqflow opt %s | llc-22 -mcpu=sm_60 | FileCheck %s
; CHECK-NOT: __local_depot
; CHECK: ret;
; TARGETS: nvptx

target triple = "nvptx64-nvidia-cuda"
define ptx_kernel void @parameters(ptr byval([64 x float]) align 4 %a, ptr byval([64 x float]) align 4 %b, ptr addrspace(1) %out, i32 %k) {
entry:
  %c = icmp eq i32 %k, 0
  br i1 %c, label %left, label %right
left:
  %x = load float, ptr %a
  br label %done
right:
  %y = load float, ptr %b
  br label %done
done:
  %v = phi float [ %x, %left ], [ %y, %right ]
  store float %v, ptr addrspace(1) %out
  ret void
}
