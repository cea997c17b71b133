declare void @e()
define void @f(i1 %c, i1 noundef %d) {
entry:
  br i1 %c, label %second, label %done
second:
  br i1 %d, label %yes, label %done
yes:
  call void @e()
  br label %done
done:
  ret void
}
