; Folding the first branch makes the second uniform. It was divergent in the input, so it still gets no mark.
; RUN: eqflow opt %s | FileCheck %s
; CHECK: define
; CHECK-NOT: structurizecfg.uniform
; CHECK: ret void
; TARGETS: amdgpu

target triple = "amdgcn-amd-amdhsa"

define void @f(i1 inreg %shared, i1 %own) {
entry:
  br i1 false, label %never, label %test
never:
  br label %test
test:
  %c = phi i1 [ %shared, %entry ], [ %own, %never ]
  br i1 %c, label %then, label %done
then:
  call void @emit(i32 1)
  br label %done
done:
  ret void
}

declare void @emit(i32)
