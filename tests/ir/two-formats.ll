; A GPU has to know a format at compile time.
; RUN: eqflow opt %s | llc-22 -mcpu=gfx900 -o /dev/null
; TARGETS: amdgpu

target triple = "amdgcn-amd-amdhsa"
@yes = private unnamed_addr addrspace(4) constant [8 x i8] c"yes %d\0A\00"
@no = private unnamed_addr addrspace(4) constant [7 x i8] c"no %d\0A\00"
define amdgpu_kernel void @k(i32 %n) {
entry:
  %c = icmp eq i32 %n, 0
  br i1 %c, label %left, label %right
left:
  %a = call i32 (ptr addrspace(4), ...) @printf(ptr addrspace(4) @yes, i32 %n)
  br label %done
right:
  %b = call i32 (ptr addrspace(4), ...) @printf(ptr addrspace(4) @no, i32 %n)
  br label %done
done:
  ret void
}
declare i32 @printf(ptr addrspace(4), ...)
