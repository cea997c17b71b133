; StructurizeCFG of LLVM 22.1.8 miscompiles this function: for a negative `%which` it returns poison.
; It hoists `%z` out of `%other`, and then gives the phi that value on only one of the two ways there.
;
;   eqflow verify examples/lost-phi-value.ll --passes structurizecfg
target triple = "amdgcn-amd-amdhsa"

define i32 @pick(i32 %which, <4 x i32> %v) {
entry:
  %high = icmp sge i32 %which, 1
  br i1 %high, label %above, label %below

above:
  %is.one = icmp eq i32 %which, 1
  br i1 %is.one, label %one, label %other

below:
  %is.zero = icmp eq i32 %which, 0
  br i1 %is.zero, label %zero, label %other

zero:
  %x = extractelement <4 x i32> %v, i32 0
  br label %join

one:
  %y = extractelement <4 x i32> %v, i32 1
  br label %join

other:
  %z = extractelement <4 x i32> %v, i32 2
  br label %join

join:
  %picked = phi i32 [ %x, %zero ], [ %y, %one ], [ %z, %other ]
  ret i32 %picked
}
