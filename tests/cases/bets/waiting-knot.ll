; Lanes may wait at each atomic, and no repair of this knot keeps the order in which LLVM runs them.
target triple = "amdgcn-amd-amdhsa"
define void @f(ptr %p, ptr %q, i32 %x) {
entry:
  %small = icmp ult i32 %x, 99
  br i1 %small, label %scale, label %start
scale:
  %half = lshr i32 %x, 1
  %square = mul i32 %half, %x
  %odd = or i32 %square, 1
  %cube = mul i32 %odd, %x
  %high = lshr i32 %cube, 7
  %mixed = xor i32 %high, %cube
  %scaled = mul i32 %mixed, %x
  br label %start
start:
  %y = phi i32 [ %x, %entry ], [ %scaled, %scale ]
  br label %b0
b0:
  store i32 0, ptr %q
  %c0 = icmp eq i32 %y, 0
  br i1 %c0, label %b2, label %b1
b1:
  %v1 = atomicrmw add ptr %p, i32 2 acq_rel
  %c1 = icmp eq i32 %v1, %y
  br i1 %c1, label %b4, label %b2
b2:
  store i32 2, ptr %q
  %c2 = icmp eq i32 %y, 2
  br i1 %c2, label %b4, label %b3
b3:
  store i32 3, ptr %q
  %c3 = icmp eq i32 %y, 3
  br i1 %c3, label %b5, label %b4
b4:
  %v4 = atomicrmw add ptr %p, i32 5 acq_rel
  %c4 = icmp eq i32 %v4, %y
  br i1 %c4, label %b1, label %b5
b5:
  %v5 = atomicrmw add ptr %p, i32 6 acq_rel
  %c5 = icmp eq i32 %v5, %y
  br i1 %c5, label %b2, label %b6
b6:
  ret void
}
