; The runner draws the result of a wave operation for its operands, so both versions have to take one value for `undef`.
; RUN: eqflow opt %s --verify -o %t
; TARGETS: amdgpu
target triple = "amdgcn-amd-amdhsa"

declare i32 @llvm.amdgcn.update.dpp.i32(i32, i32, i32, i32, i32, i1)
declare i32 @llvm.amdgcn.readlane.i32(i32, i32)

define i32 @f(i32 %x, ptr %m, i1 inreg %wide) convergent {
entry:
  %near = call i32 @llvm.amdgcn.update.dpp.i32(i32 undef, i32 %x, i32 273, i32 15, i32 15, i1 true)
  br i1 %wide, label %far, label %close
close:
  store i32 %x, ptr %m
  br label %done
far:
  %other = call i32 @llvm.amdgcn.readlane.i32(i32 %x, i32 31)
  br label %done
done:
  %r = phi i32 [ %other, %far ], [ %near, %close ]
  ret i32 %r
}
