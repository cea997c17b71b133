; Fences whose !mmra differs are different fences.
; RUN: eqflow opt %s | FileCheck %s
; CHECK-COUNT-2: fence {{.*}}!mmra
; TARGETS: amdgpu

target triple = "amdgcn-amd-amdhsa"
define void @fences(i1 inreg %c) {
entry:
  br i1 %c, label %left, label %right
left:
  fence syncscope("workgroup") release, !mmra !1
  br label %done
right:
  fence syncscope("workgroup") release, !mmra !2
  br label %done
done:
  ret void
}
!0 = !{}
!1 = !{!"amdgpu-synchronize-as", !"local"}
!2 = !{!"amdgpu-synchronize-as", !"global"}
!3 = !{i32 1}
