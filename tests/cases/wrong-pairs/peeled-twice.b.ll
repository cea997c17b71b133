target triple = "amdgcn-amd-amdhsa"
declare i32 @wave(i32) convergent
define void @f(i1 noundef %p) convergent {
entry:
  br i1 %p, label %peeled, label %other
other:
  call i32 @wave(i32 0)
  %also = icmp ult i32 1, 3
  br i1 %also, label %head, label %done
peeled:
  call i32 @wave(i32 0)
  %again = icmp ult i32 1, 3
  br i1 %again, label %head, label %done
head:
  %i = phi i32 [ 1, %other ], [ 1, %peeled ], [ %next, %head ]
  call i32 @wave(i32 %i)
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 3
  br i1 %more, label %head, label %done
done:
  ret void
}
