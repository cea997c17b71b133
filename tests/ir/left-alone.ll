; What cannot be rewritten safely, and `optnone`, come out byte for byte and are counted.
; RUN: eqflow opt %s | cmp - %s
; RUN: eqflow opt %s --stats 2>&1 >/dev/null | FileCheck %s
; CHECK: left alone (blockaddress): 1
; CHECK: left alone (optnone): 1
; RUN: eqflow opt %s --target amdgpu --function lazy | FileCheck %s --check-prefix=LEGAL
; LEGAL: br i1 true, label %{{left|rest}}
; TARGETS: generic nvptx

define void @addressed() {
entry:
  indirectbr ptr blockaddress(@addressed, %next), [label %next]
next:
  br label %last
last:
  ret void
}

define void @lazy() noinline optnone {
entry:
  br i1 true, label %left, label %rest
left:
  br label %rest
rest:
  ret void
}
