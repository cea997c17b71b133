declare void @use(i32)
define void @f(i32 %x) {
entry:
  %frozen = freeze i32 %x
  %small = icmp ult i32 %x, 8
  br i1 %small, label %yes, label %done
yes:
  call void @use(i32 %x)
  br label %done
done:
  ret void
}
