; Weights follow their successors when a branch is inverted, and `!llvm.loop` moves to the new back edge.
; RUN: eqflow opt %s --target amdgpu | FileCheck %s
; CHECK: br i1 %skip.not, label %work, label %{{.*}}, !prof !{!"branch_weights", i32 9, i32 1}
; CHECK: br i1 {{.*}}, label %head, !llvm.loop !1

define void @f(i32 %a, i32 %b, i32 %c) {
entry:
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %work ]
  %skip = icmp uge i32 %i, %c
  br i1 %skip, label %done, label %work, !prof !0
work:
  call void @emit(i32 %i)
  %next = add i32 %i, 1
  br label %head, !llvm.loop !1
done:
  ret void
}

declare void @emit(i32)

!0 = !{!"branch_weights", i32 1, i32 9}
!1 = distinct !{!1}
