; EXPECT: differ
; If %k is 8 or 9, by a bit that is undef, A is defined. A switch on it is not.
declare void @e(i32)
define void @f(i32 %k) {
entry:
  %a = icmp eq i32 %k, 1
  br i1 %a, label %one, label %second
second:
  %b = icmp eq i32 %k, 4
  br i1 %b, label %four, label %done
one:
  call void @e(i32 1)
  br label %done
four:
  fence acquire
  br label %done
done:
  ret void
}
