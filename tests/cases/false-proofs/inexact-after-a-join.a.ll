; EXPECT: differ
; With %c, A passes one approximate quotient twice. B computes two.
declare void @use(float)
define void @f(i1 noundef %c, float noundef %y, float noundef %z) {
entry:
  %q = fdiv arcp afn float %y, %z
  br i1 %c, label %yes, label %done
yes:
  call void @use(float %q)
  br label %done
done:
  call void @use(float %q)
  ret void
}
