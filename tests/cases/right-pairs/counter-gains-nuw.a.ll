; B has peeled a trip, and knows that an even counter below an even limit cannot wrap.
define i32 @pairs(i32 %n, i32 %x) {
entry:
  %even = and i32 %n, -2
  %none = icmp ult i32 %n, 2
  br i1 %none, label %done, label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %head ]
  %product = phi i32 [ 1, %entry ], [ %more, %head ]
  %more = mul i32 %product, %x
  %next = add i32 %i, 2
  %last = icmp eq i32 %next, %even
  br i1 %last, label %done, label %head
done:
  %r = phi i32 [ 1, %entry ], [ %more, %head ]
  ret i32 %r
}
