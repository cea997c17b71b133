; The outer loop is rotated and loses its back edge in one round. Its heart may not join the entry token.
; RUN: eqflow opt %s --effort low | opt-22 -passes=verify -disable-output

target triple = "amdgcn-amd-amdhsa"

define i32 @f(i32 inreg %a, i32 %b, i32 %c) convergent {
entry:
  %v1 = call token @llvm.experimental.convergence.entry()
  br label %b3

b3:
  br label %b5

b5:
  br label %loop10

loop10:
  %v14 = phi i32 [ 0, %b5 ], [ 1, %b42 ]
  %v15 = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %v1) ]
  %v16 = add i32 %v14, 1
  %v17 = icmp ult i32 %v16, 6
  br i1 %v17, label %b18, label %b19

b19:
  ret i32 1

b18:
  br label %loop20

loop20:
  br label %b28

b28:
  br label %b31

b31:
  br label %b34

b34:
  switch i32 1, label %loop20 [
    i32 9, label %b42
    i32 4, label %b42
    i32 0, label %b43
    i32 1, label %loop20
  ]

b42:
  br label %loop10

b43:
  ret i32 1
}

declare void @emit(i32) nounwind
declare i32 @wave(i32) convergent nounwind
