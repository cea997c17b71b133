; `exec` is the same in all lanes of a wave, and a vector register is not.
; RUN: eqflow opt %s --rules 'structurizecfg<skip-uniform-branches>' | FileCheck %s
; CHECK: br i1 %all, {{.*}} !structurizecfg.uniform
; CHECK: br i1 %zero, label %{{[a-z.0-9]*}}, label %{{[a-z.0-9]*$}}
; TARGETS:

target triple = "amdgcn-amd-amdhsa"

define void @f() {
entry:
  %mask = call i64 @llvm.read_register.i64(metadata !0)
  %all = icmp eq i64 %mask, -1
  br i1 %all, label %full, label %second
full:
  call void @emit(i32 1)
  br label %done
second:
  %own = call i32 @llvm.read_register.i32(metadata !1)
  %zero = icmp eq i32 %own, 0
  br i1 %zero, label %report, label %done
report:
  call void @emit(i32 2)
  br label %done
done:
  ret void
}

declare void @emit(i32)

!0 = !{!"exec"}
!1 = !{!"v0"}
