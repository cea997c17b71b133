; The edges of an `invoke` stay, even into `unreachable`, and the code around them is optimised.
; RUN: eqflow opt %s | FileCheck %s
; CHECK: select i1 %p
; CHECK-NEXT: invoke void @throws(i32 %v{{.*}})
; CHECK-NEXT: to label %never unwind label %pad
; RUN: not eqflow opt %s --target amdgpu 2>%t
; RUN: grep -q 'pinned-edges' %t
; RUN: eqflow opt %s --target amdgpu --keep-going 2>%t | cmp - %s
; RUN: grep -q '@f' %t
; TARGETS: generic nvptx

define void @f(i1 %p) personality ptr @throws {
entry:
  br i1 %p, label %one, label %call
one:
  br label %call
call:
  %v = phi i32 [ 1, %one ], [ 2, %entry ]
  invoke void @throws(i32 %v)
          to label %never unwind label %pad
never:
  unreachable
pad:
  %caught = landingpad { ptr, i32 }
          cleanup
  resume { ptr, i32 } %caught
}

declare void @throws(i32)
