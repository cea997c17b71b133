; Two edges enter the loop, and `%step` does not change in it. Dropping `empty` must not add a preheader for it.
; RUN: eqflow opt %s | FileCheck %s
; CHECK-NOT: flow
; CHECK: %step{{.*}} = phi i32 [ 1, %entry ], [ 2, %other ], [ %step{{.*}}, %head ]
; CHECK-NOT: done:

define void @f(i32 %a, i32 %b, i32 %c) {
entry:
  %odd = trunc i32 %a to i1
  br i1 %odd, label %head, label %other
other:
  call void @emit(i32 %b)
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ 3, %other ], [ %next, %head ]
  %step = phi i32 [ 1, %entry ], [ 2, %other ], [ %step, %head ]
  %next = add i32 %i, %step
  call void @emit(i32 %next)
  %again = icmp ult i32 %next, 9
  br i1 %again, label %head, label %empty
empty:
  br label %done
done:
  ret void
}

declare void @emit(i32) nounwind
