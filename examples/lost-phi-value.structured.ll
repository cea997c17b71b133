; What StructurizeCFG of LLVM 22.1.8 makes of lost-phi-value.ll.
target triple = "amdgcn-amd-amdhsa"

define i32 @pick(i32 %which, <4 x i32> %v) {
entry:
  %high = icmp slt i32 %which, 1
  %z = extractelement <4 x i32> %v, i32 2
  %y = extractelement <4 x i32> %v, i32 1
  br i1 %high, label %below, label %Flow

Flow1:
  %0 = phi i32 [ %x, %zero ], [ poison, %below ]
  %1 = phi i1 [ false, %zero ], [ true, %below ]
  br label %Flow

above:
  %is.one = icmp ne i32 %which, 1
  br label %Flow2

below:
  %is.zero = icmp eq i32 %which, 0
  br i1 %is.zero, label %zero, label %Flow1

Flow:
  %2 = phi i32 [ %0, %Flow1 ], [ poison, %entry ]
  %3 = phi i1 [ %1, %Flow1 ], [ false, %entry ]
  %4 = phi i1 [ false, %Flow1 ], [ true, %entry ]
  br i1 %4, label %above, label %Flow2

zero:
  %x = extractelement <4 x i32> %v, i32 0
  br label %Flow1

Flow3:
  %5 = phi i1 [ false, %other ], [ %7, %Flow2 ]
  br i1 %5, label %one, label %join

one:
  br label %join

Flow2:
  %6 = phi i32 [ %z, %above ], [ %2, %Flow ]
  %7 = phi i1 [ true, %above ], [ false, %Flow ]
  %8 = phi i1 [ %is.one, %above ], [ %3, %Flow ]
  br i1 %8, label %other, label %Flow3

other:
  br label %Flow3

join:
  %picked = phi i32 [ %6, %Flow3 ], [ %y, %one ]
  ret i32 %picked
}
