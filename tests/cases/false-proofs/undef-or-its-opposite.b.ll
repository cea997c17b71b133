declare void @emit(i32)

define void @f(i1 noundef %c) {
entry:
  %flag = and i1 %c, undef
  %opposite = xor i1 %flag, true
  %either = or i1 %flag, %opposite
  br i1 %either, label %then, label %done
then:
  call void @emit(i32 1)
  br label %done
done:
  ret void
}
