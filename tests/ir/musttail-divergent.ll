; llc compiles a musttail call in a divergent arm. Either give it a form, or refuse it and name the call.
; RUN: if eqflow opt %s -o %t 2>%t.err; then opt-22 -passes=verify -disable-output %t; else grep -v "^ *[0-9]* *|" %t.err | sed "s/musttail-divergent//" | grep -q musttail; fi
; TARGETS: generic

target triple = "amdgcn-amd-amdhsa"
define float @f(ptr %p) {
entry:
  %x = load float, ptr %p
  %nan = fcmp uno float %x, 0.0
  br i1 %nan, label %slow, label %fast
slow:
  %r = musttail call float @g(ptr %p)
  ret float %r
fast:
  ret float %x
}
declare float @g(ptr)
