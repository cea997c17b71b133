; Once the diamond is gone, the second heart follows the first. It still has to start a block.
; RUN: eqflow opt %s --rules simplifycfg | opt-22 -passes=verify -disable-output

define i32 @f(i32 %a, i32 %b, i32 %c) convergent {
entry:
  %whole = call token @llvm.experimental.convergence.entry()
  br label %first
first:
  %one = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %whole) ]
  br i1 true, label %left, label %right
left:
  br label %second
right:
  br label %second
second:
  %two = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %one) ]
  %sum = call i32 @wave(i32 %a) [ "convergencectrl"(token %two) ]
  ret i32 %sum
}

declare i32 @wave(i32) convergent nounwind
