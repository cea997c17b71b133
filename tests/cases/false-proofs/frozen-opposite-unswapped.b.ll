define i32 @f(i1 %c, i32 %x, i32 %y) {
entry:
  %not = xor i1 %c, true
  %test = freeze i1 %not
  br i1 %test, label %arm, label %done
arm:
  br label %done
done:
  %r = phi i32 [ %x, %arm ], [ %y, %entry ]
  ret i32 %r
}
