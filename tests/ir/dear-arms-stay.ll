; Selects would run both arms. They are not chosen just because their block could merge with the one before it.
; RUN: eqflow opt %s -o %t; grep -q 'br i1' %t
; TARGETS: amdgpu
target triple = "amdgcn-amd-amdhsa"

define <8 x float> @f(i1 %p, <8 x float> %x, <8 x float> %y) {
entry:
  %z = fadd <8 x float> %x, %y
  br i1 %p, label %left, label %right
left:
  %a = fmul <8 x float> %z, %x
  %b = fmul <8 x float> %a, %a
  br label %done
right:
  %c = fsub <8 x float> %z, %y
  %d = fadd <8 x float> %c, %x
  br label %done
done:
  %r = phi <8 x float> [ %b, %left ], [ %d, %right ]
  ret <8 x float> %r
}
