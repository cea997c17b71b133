; What `opt -O2` does to a kernel is no difference, though little of it is proved. A fault among it still shows.
; RUN: opt-22 -S %s -o %t.before.ll
; RUN: opt-22 -S -O2 %s -o %t.ll && grep 'image.store.2d.f32' %t.ll && grep 'atomicrmw or' %t.ll && ! grep '@square' %t.ll
; RUN: sed 's/i32 2, float %x/i32 4, float %x/' %t.ll > %t.channel.ll && ! eqflow verify %t.before.ll %t.channel.ll --function channels > %t.out
; RUN: grep DIFFERS %t.out
; RUN: sed 's/atomicrmw or/atomicrmw and/' %t.ll > %t.atomic.ll && ! eqflow verify %t.before.ll %t.atomic.ll --function atomics > %t.out
; RUN: grep DIFFERS %t.out
; RUN: eqflow verify %t.before.ll %t.ll --require agree | grep '7 agree, 0 differ, 0 not run'
target triple = "amdgcn-amd-amdhsa"

define available_externally float @square(float %x) {
  %y = fmul float %x, %x
  ret float %y
}

; The sample and the store are narrowed to one channel.
define void @channels(<8 x i32> inreg %image, <4 x i32> inreg %sampler, float %x, i32 %to) #0 {
  %texel = call <4 x float> @llvm.amdgcn.image.sample.lz.2d.v4f32.f32(i32 15, float %x, float %x, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %green = extractelement <4 x float> %texel, i32 1
  %bright = call float @square(float %green)
  %out = insertelement <4 x float> zeroinitializer, float %bright, i32 0
  call void @llvm.amdgcn.image.store.2d.v4f32.i32(<4 x float> %out, i32 15, i32 %to, i32 %to, <8 x i32> %image, i32 0, i32 0)
  ret void
}

; Every group is whole, and a lane's number is small.
define amdgpu_kernel void @launch(ptr addrspace(1) %out) #0 {
  %table = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %groups = load i32, ptr addrspace(4) %table
  %is.whole = icmp ult i32 %group, %groups
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %low = and i32 %lane, 1023
  %result = select i1 %is.whole, i32 %low, i32 -1
  store i32 %result, ptr addrspace(1) %out
  ret void
}

; Addresses in a group's memory have 32 bits, and none is that of global memory.
define i32 @spaces(ptr addrspace(3) %shared, ptr addrspace(1) %global, i64 %index) #0 {
  %place = getelementptr i32, ptr addrspace(3) %shared, i64 %index
  store i32 1, ptr addrspace(3) %place
  store i32 2, ptr addrspace(1) %global
  %back = load i32, ptr addrspace(3) %place
  ret i32 %back
}

; The `add` becomes an `or`, the comparison becomes the flag, and neither atomic changes the other memory.
define i32 @atomics(ptr addrspace(1) %sum, ptr addrspace(3) %shared) #0 {
  %before = load i32, ptr addrspace(3) %shared
  %old = atomicrmw add ptr addrspace(1) %sum, i32 0 monotonic
  %pair = cmpxchg ptr addrspace(1) %sum, i32 %old, i32 %before monotonic monotonic
  %found = extractvalue { i32, i1 } %pair, 0
  %won = icmp eq i32 %found, %old
  %after = load i32, ptr addrspace(3) %shared
  %result = select i1 %won, i32 %after, i32 7
  ret i32 %result
}

; The operands change places.
define float @median(float %x, float %high) #0 {
  %clamped = call float @llvm.amdgcn.fmed3.f32(float %x, float 0.0, float %high)
  ret float %clamped
}

; The call loses an attribute that meant nothing.
define float @root(float %x) #0 {
  %four = call float @llvm.sqrt.f32(float 4.0) convergent
  %y = fmul float %x, %four
  ret float %y
}

; The division comes before the fence, which always returns.
define void @hoisted(ptr addrspace(1) %out, i32 %by, i32 %count) #0 {
entry:
  br label %trip
trip:
  %i = phi i32 [ 0, %entry ], [ %next, %trip ]
  fence syncscope("workgroup") release
  %share = udiv i32 1000, %by
  %place = getelementptr i32, ptr addrspace(1) %out, i32 %i
  store i32 %share, ptr addrspace(1) %place
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %count
  br i1 %more, label %trip, label %done
done:
  ret void
}

declare range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()

attributes #0 = { "target-cpu"="gfx1030" "uniform-work-group-size"="true" }

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
