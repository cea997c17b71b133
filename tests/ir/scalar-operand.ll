; Each arm passes its own uniform value to an operand that lives in a scalar register. Merged, the operand is
; divergent, and every lane gets the first lane's value.
; RUN: eqflow opt %s | FileCheck %s
; CHECK-COUNT-2: call amdgpu_gfx void @emit
; CHECK-COUNT-2: call float @llvm.amdgcn.interp.p1
; TARGETS: amdgpu

target triple = "amdgcn-amd-amdpal"
define amdgpu_gfx void @call_inreg(i32 inreg %a, i32 inreg %b, i32 %lane) {
entry:
  %low = icmp ult i32 %lane, 16
  br i1 %low, label %left, label %right
left:
  call amdgpu_gfx void @emit(i32 inreg %a)
  br label %done
right:
  call amdgpu_gfx void @emit(i32 inreg %b)
  br label %done
done:
  ret void
}
define amdgpu_ps float @interpolate(i32 inreg %a, i32 inreg %b, i32 %lane, float %i) {
entry:
  %low = icmp ult i32 %lane, 16
  br i1 %low, label %left, label %right
left:
  %x = call float @llvm.amdgcn.interp.p1(float %i, i32 0, i32 0, i32 %a)
  br label %done
right:
  %y = call float @llvm.amdgcn.interp.p1(float %i, i32 0, i32 0, i32 %b)
  br label %done
done:
  %r = phi float [ %x, %left ], [ %y, %right ]
  ret float %r
}
declare amdgpu_gfx void @emit(i32 inreg) nounwind
declare float @llvm.amdgcn.interp.p1(float, i32 immarg, i32 immarg, i32) #2
attributes #2 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
