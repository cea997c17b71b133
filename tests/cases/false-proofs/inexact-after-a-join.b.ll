declare void @use(float)
define void @f(i1 noundef %c, float noundef %y, float noundef %z) {
entry:
  br i1 %c, label %yes, label %done
yes:
  %q = fdiv arcp afn float %y, %z
  call void @use(float %q)
  br label %done
done:
  %r = fdiv arcp afn float %y, %z
  call void @use(float %r)
  ret void
}
