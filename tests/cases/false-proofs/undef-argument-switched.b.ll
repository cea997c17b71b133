declare void @e(i32)
define void @f(i32 %k) {
entry:
  switch i32 %k, label %done [ i32 1, label %one  i32 4, label %four ]
one:
  call void @e(i32 1)
  br label %done
four:
  fence acquire
  br label %done
done:
  ret void
}
