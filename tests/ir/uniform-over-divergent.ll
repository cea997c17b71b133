; One uniform branch chooses between two divergent regions. Only the relaxed test leaves it as it is.
; RUN: eqflow opt %s --rules 'structurizecfg<skip-uniform-regions;relaxed-uniform-regions>' | FileCheck %s --check-prefix=RELAXED
; RUN: eqflow opt %s --rules 'structurizecfg<skip-uniform-regions;no-relaxed-uniform-regions>' | FileCheck %s --check-prefix=STRICT
; RELAXED: br i1 %mode, label %left, label %right, !structurizecfg.uniform
; STRICT: define
; STRICT-NOT: , !structurizecfg.uniform
; STRICT: ret void
; TARGETS: amdgpu

target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @f(i32 %a, i32 %b, i32 %c) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %mode = trunc i32 %a to i1
  br i1 %mode, label %left, label %right
left:
  %low = icmp ult i32 %lane, 20
  br i1 %low, label %left.work, label %left.end
left.work:
  call void @emit(i32 %b)
  br label %left.end
left.end:
  call void @emit(i32 1)
  br label %done
right:
  %odd = trunc i32 %lane to i1
  br i1 %odd, label %right.work, label %right.end
right.work:
  call void @emit(i32 %c)
  br label %right.end
right.end:
  call void @emit(i32 2)
  br label %done
done:
  ret void
}

declare void @emit(i32) nounwind
