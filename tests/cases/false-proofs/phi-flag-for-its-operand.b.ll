define float @f(i1 noundef %c, float noundef %a, float noundef %b, ptr %m) {
entry:
  br i1 %c, label %yes, label %done
yes:
  br label %done
done:
  %p = phi nnan float [ %a, %yes ], [ %a, %entry ]
  store float %p, ptr %m
  ret float %p
}
