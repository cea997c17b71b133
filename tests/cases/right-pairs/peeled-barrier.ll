; Peeling makes two barriers of one, and the same lanes meet at them. LLVM also adds `samesign` to the loop's test, since
; the counter has been halved once. The second loop has no events.
; RUN: opt-22 -S -passes=loop-unroll -unroll-force-peel-count=1 %s -o %t.ll
; RUN: test $(grep -c 'call void @llvm.amdgcn.s.barrier' %t.ll) = 2 && grep samesign %t.ll
; RUN: opt-22 -S %s -o %t.before.ll && eqflow verify %t.before.ll %t.ll | grep '2 proved'

target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @halves(ptr addrspace(3) %out, i32 %n) {
entry:
  br label %head
head:
  %width = phi i32 [ %n, %entry ], [ %half, %head ]
  call void @llvm.amdgcn.s.barrier()
  store i32 %width, ptr addrspace(3) %out
  %half = lshr i32 %width, 1
  %more = icmp ugt i32 %width, 3
  br i1 %more, label %head, label %done
done:
  ret void
}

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

declare void @llvm.amdgcn.s.barrier() convergent nounwind willreturn
