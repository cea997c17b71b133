; A token that is no convergence token is used on an exit path. That is a refusal with its reason, not an internal error.
; RUN: eqflow opt %s --target vulkan --keep-going | opt-22 -passes=verify -disable-output
; TARGETS: generic

declare void @use(ptr)
declare i1 @c()
define void @f() {
entry:
  br label %H
H:
  %a = call i1 @c()
  br i1 %a, label %A, label %X
A:
  %p = call token @llvm.coro.save(ptr null)
  %b = call i1 @c()
  br i1 %b, label %C, label %H
X:
  call void @use(ptr null)
  br label %E
C:
  %s = call i8 @llvm.coro.suspend(token %p, i1 false)
  br label %E
E:
  ret void
}
