; A token's region ends in the middle of a selection that is legal as it is.
; RUN: eqflow opt %s --target amdgpu --rules structurizecfg | cmp - %s

define void @f(i32 %a, i32 %b, i32 %c) convergent {
entry:
  %token = call token @llvm.experimental.convergence.anchor()
  %odd = trunc i32 %c to i1
  br i1 %odd, label %vote, label %done
vote:
  %sum = call i32 @wave(i32 %a) [ "convergencectrl"(token %token) ]
  br label %report
report:
  call void @emit(i32 %sum)
  br label %done
done:
  ret void
}

declare void @emit(i32)
declare i32 @wave(i32) convergent
