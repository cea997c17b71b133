declare void @emit(i32)
define void @f(i32 %x) {
entry:
  switch i32 %x, label %done [ i32 1, label %one i32 4, label %four ]
one:
  call void @emit(i32 1)
  br label %done
four:
  call void @emit(i32 4)
  br label %done
done:
  ret void
}
