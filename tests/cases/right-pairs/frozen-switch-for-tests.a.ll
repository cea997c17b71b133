; EXPECT: refines
; Whatever the freeze picks passes the same tests.
declare void @emit(i32)
define void @f(i32 %x) {
entry:
  %a = icmp eq i32 %x, 1
  br i1 %a, label %one, label %second
second:
  %b = icmp eq i32 %x, 4
  br i1 %b, label %four, label %done
one:
  call void @emit(i32 1)
  br label %done
four:
  call void @emit(i32 4)
  br label %done
done:
  ret void
}
