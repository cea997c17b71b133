; Divergence spreads through a join and through a loop's exit. A mark is trusted.
; RUN: eqflow opt %s --rules 'structurizecfg<skip-uniform-branches>' | FileCheck %s
; CHECK: br i1 %by.argument, {{.*}} !structurizecfg.uniform
; CHECK: br i1 %by.join, label %{{[a-z.0-9]*}}, label %{{[a-z.0-9]*$}}
; CHECK: br i1 %by.trips, label %{{[a-z.0-9]*}}, label %{{[a-z.0-9]*$}}
; CHECK: br i1 %odd, label %left, label %right, !structurizecfg.uniform
; TARGETS:

target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @f(i1 %by.argument) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %odd = trunc i32 %lane to i1
  br i1 %by.argument, label %part, label %done
part:
  br i1 %odd, label %arm, label %join
arm:
  br label %join
join:
  %by.join = phi i1 [ %by.argument, %arm ], [ false, %part ]
  br i1 %by.join, label %loop, label %done
loop:
  %i = phi i32 [ 0, %join ], [ %next, %loop ]
  %next = add i32 %i, 1
  %by.trips = icmp eq i32 %i, 3
  %out = icmp uge i32 %i, %lane
  br i1 %out, label %after, label %loop
after:
  br i1 %by.trips, label %promised, label %done
promised:
  br i1 %odd, label %left, label %right, !structurizecfg.uniform !{}
left:
  call void @emit(i32 1)
  br label %done
right:
  call void @emit(i32 2)
  br label %done
done:
  ret void
}

declare void @emit(i32)
