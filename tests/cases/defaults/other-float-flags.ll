; Two sums with different fast-math flags may round differently, so they are not one instruction.
; RUN: eqflow opt %s --target generic --no-verify | FileCheck %s
; CHECK-DAG: fadd contract float
; CHECK-DAG: fadd float
declare void @left(float)
declare void @right(float)

define void @f(i1 %c, float %x, float %y) {
entry:
  br i1 %c, label %a, label %b
a:
  %fused = fadd contract float %x, %y
  call void @left(float %fused)
  ret void
b:
  %plain = fadd float %x, %y
  call void @right(float %plain)
  ret void
}
