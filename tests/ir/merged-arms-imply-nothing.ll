; Each arm of the switch decides the branch in `join6`, but the two together do not.
; RUN: eqflow opt %s --target generic -o %t; eqflow verify %s %t

define i32 @f(i32 inreg %a, i32 %b, i32 %c) convergent {
entry:
  %v1 = call token @llvm.experimental.convergence.entry()
  %u0.bit = and i32 %a, 1
  %u0 = icmp ne i32 %u0.bit, 0
  %d2.bit = and i32 %b, 4
  %d2 = icmp ne i32 %d2.bit, 0
  br label %join10

join10:
  br label %b12

b12:
  br label %b16

b16:
  br label %join9

join9:
  br i1 %d2, label %b30, label %b31

b30:
  call void @emit(i32 1)
  %v33 = and i32 %a, 1
  switch i32 %v33, label %b37 [
    i32 0, label %b34
    i32 3, label %b34
    i32 1, label %b35
    i32 2, label %b36
  ]

b34:
  br label %join6

b35:
  br label %join6

b36:
  ret i32 1

b37:
  ret i32 1

b31:
  br label %b41

b41:
  br label %join6

join6:
  %v46 = phi i1 [ true, %b34 ], [ true, %b35 ], [ true, %b41 ]
  br i1 %u0, label %b49, label %b50

b49:
  ret i32 1

b50:
  %v61 = call i32 @wave(i32 1) [ "convergencectrl"(token %v1) ]
  ret i32 1
}

declare void @emit(i32) nounwind
declare i32 @wave(i32) convergent nounwind
