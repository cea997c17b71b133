; The SPIR-V back end takes the input, and no phi of pairs.
; RUN: eqflow opt %s | llc-22 -O0 -filetype=obj | spirv-val -
; TARGETS: vulkan

target triple = "spirv-unknown-vulkan1.3-compute"
@out = internal addrspace(3) global i32 undef
@seen = internal addrspace(3) global i32 undef
define void @main() #0 {
entry:
  %id = call i32 @llvm.spv.thread.id.i32(i32 0)
  %old = load i32, ptr addrspace(3) @out
  switch i32 %id, label %twice [ i32 0, label %plus  i32 1, label %minus ]
plus:
  store i32 1, ptr addrspace(3) @seen
  %s = call { i32, i1 } @llvm.uadd.with.overflow.i32(i32 %old, i32 %id)
  %s0 = extractvalue { i32, i1 } %s, 0
  %s1 = extractvalue { i32, i1 } %s, 1
  br label %done
minus:
  %k = load i32, ptr addrspace(3) @seen
  %d = call { i32, i1 } @llvm.usub.with.overflow.i32(i32 %old, i32 %k)
  %d0 = extractvalue { i32, i1 } %d, 0
  %d1 = extractvalue { i32, i1 } %d, 1
  br label %done
twice:
  store i32 2, ptr addrspace(3) @out
  %t = call { i32, i1 } @llvm.uadd.with.overflow.i32(i32 %old, i32 %old)
  %t0 = extractvalue { i32, i1 } %t, 0
  %t1 = extractvalue { i32, i1 } %t, 1
  br label %done
done:
  %v = phi i32 [ %s0, %plus ], [ %d0, %minus ], [ %t0, %twice ]
  %o = phi i1 [ %s1, %plus ], [ %d1, %minus ], [ %t1, %twice ]
  %r = select i1 %o, i32 0, i32 %v
  store i32 %r, ptr addrspace(3) @out
  ret void
}
attributes #0 = { "hlsl.numthreads"="8,1,1" "hlsl.shader"="compute" }
