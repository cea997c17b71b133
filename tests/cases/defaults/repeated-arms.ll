; Each arm alone is worth skipping. But once they are speculated, the back end computes one for all three.
; RUN: eqflow opt %s | FileCheck %s
; CHECK-NOT: br i1
target triple = "amdgcn-amd-amdhsa"
declare void @emit(i32)
define void @f(i1 %p, i32 %x, i32 %y) {
entry:
  br i1 %p, label %arm1, label %join1
arm1:
  %v1.1 = mul i32 %x, %y
  %v1.2 = xor i32 %v1.1, %y
  %v1.3 = mul i32 %v1.2, %y
  %v1.4 = xor i32 %v1.3, %y
  %v1.5 = mul i32 %v1.4, %y
  %v1.6 = xor i32 %v1.5, %y
  %v1.7 = mul i32 %v1.6, %y
  %v1.8 = xor i32 %v1.7, %y
  %v1.9 = mul i32 %v1.8, %y
  %v1.10 = xor i32 %v1.9, %y
  %v1.11 = mul i32 %v1.10, %y
  %v1.12 = xor i32 %v1.11, %y
  %v1.13 = mul i32 %v1.12, %y
  %v1.14 = xor i32 %v1.13, %y
  br label %join1
join1:
  %r1 = phi i32 [ %v1.14, %arm1 ], [ 0, %entry ]
  call void @emit(i32 %r1)
  br i1 %p, label %arm2, label %join2
arm2:
  %v2.1 = mul i32 %x, %y
  %v2.2 = xor i32 %v2.1, %y
  %v2.3 = mul i32 %v2.2, %y
  %v2.4 = xor i32 %v2.3, %y
  %v2.5 = mul i32 %v2.4, %y
  %v2.6 = xor i32 %v2.5, %y
  %v2.7 = mul i32 %v2.6, %y
  %v2.8 = xor i32 %v2.7, %y
  %v2.9 = mul i32 %v2.8, %y
  %v2.10 = xor i32 %v2.9, %y
  %v2.11 = mul i32 %v2.10, %y
  %v2.12 = xor i32 %v2.11, %y
  %v2.13 = mul i32 %v2.12, %y
  %v2.14 = xor i32 %v2.13, %y
  br label %join2
join2:
  %r2 = phi i32 [ %v2.14, %arm2 ], [ 0, %join1 ]
  call void @emit(i32 %r2)
  br i1 %p, label %arm3, label %join3
arm3:
  %v3.1 = mul i32 %x, %y
  %v3.2 = xor i32 %v3.1, %y
  %v3.3 = mul i32 %v3.2, %y
  %v3.4 = xor i32 %v3.3, %y
  %v3.5 = mul i32 %v3.4, %y
  %v3.6 = xor i32 %v3.5, %y
  %v3.7 = mul i32 %v3.6, %y
  %v3.8 = xor i32 %v3.7, %y
  %v3.9 = mul i32 %v3.8, %y
  %v3.10 = xor i32 %v3.9, %y
  %v3.11 = mul i32 %v3.10, %y
  %v3.12 = xor i32 %v3.11, %y
  %v3.13 = mul i32 %v3.12, %y
  %v3.14 = xor i32 %v3.13, %y
  br label %join3
join3:
  %r3 = phi i32 [ %v3.14, %arm3 ], [ 0, %join2 ]
  call void @emit(i32 %r3)
  ret void
}
