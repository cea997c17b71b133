; EXPECT: differ
; With %c undef and %d false, A is defined. B branches on undef.
declare void @e()
define void @f(i1 %c, i1 noundef %d) {
entry:
  %both = select i1 %c, i1 %d, i1 false
  br i1 %both, label %yes, label %done
yes:
  call void @e()
  br label %done
done:
  ret void
}
