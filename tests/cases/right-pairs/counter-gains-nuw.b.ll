define i32 @pairs(i32 %n, i32 %x) {
entry:
  %even = and i32 %n, -2
  %none = icmp ult i32 %n, 2
  br i1 %none, label %done, label %peeled
peeled:
  %once = mul i32 1, %x
  %only = icmp eq i32 2, %even
  br i1 %only, label %done, label %head
head:
  %i = phi i32 [ 2, %peeled ], [ %next, %head ]
  %product = phi i32 [ %once, %peeled ], [ %more, %head ]
  %more = mul i32 %product, %x
  %next = add nuw i32 %i, 2
  %last = icmp eq i32 %next, %even
  br i1 %last, label %done, label %head
done:
  %r = phi i32 [ %once, %peeled ], [ 1, %entry ], [ %more, %head ]
  ret i32 %r
}
