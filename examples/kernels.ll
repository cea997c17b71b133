; ModuleID = '<stdin>'
source_filename = "kernels.cl"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

; Function Attrs: convergent nofree norecurse nounwind
define protected amdgpu_kernel void @reduce(ptr addrspace(1) noundef readonly align 4 captures(none) %0, ptr addrspace(1) noundef writeonly align 4 captures(none) %1, ptr addrspace(3) noundef align 4 captures(none) %2, i32 noundef %3, i32 noundef %4) local_unnamed_addr #0 !kernel_arg_addr_space !8 !kernel_arg_access_qual !9 !kernel_arg_type !10 !kernel_arg_base_type !10 !kernel_arg_type_qual !11 {
  %6 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %7 = shl i32 %6, 6
  %8 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %9 = add i32 %7, %8
  %10 = icmp ult i32 %9, %3
  br i1 %10, label %16, label %11

11:                                               ; preds = %16, %5
  %12 = phi float [ 0.000000e+00, %5 ], [ %24, %16 ]
  %13 = getelementptr inbounds nuw float, ptr addrspace(3) %2, i32 %8
  store float %12, ptr addrspace(3) %13, align 4, !tbaa !12
  tail call void @llvm.amdgcn.s.barrier()
  %14 = lshr i32 %4, 1
  %15 = icmp eq i32 %14, 0
  br i1 %15, label %27, label %29

16:                                               ; preds = %16, %5
  %17 = phi i32 [ %25, %16 ], [ %9, %5 ]
  %18 = phi float [ %24, %16 ], [ 0.000000e+00, %5 ]
  %19 = zext i32 %17 to i64
  %20 = getelementptr inbounds nuw float, ptr addrspace(1) %0, i64 %19
  %21 = load float, ptr addrspace(1) %20, align 4, !tbaa !12, !amdgpu.noclobber !14
  %22 = fcmp ogt float %21, 0.000000e+00
  %23 = fadd float %18, %21
  %24 = select i1 %22, float %23, float %18
  %25 = add i32 %17, 4096
  %26 = icmp ult i32 %25, %3
  br i1 %26, label %16, label %11

27:                                               ; preds = %37, %11
  %28 = icmp eq i32 %8, 0
  br i1 %28, label %40, label %45

29:                                               ; preds = %37, %11
  %30 = phi i32 [ %38, %37 ], [ %14, %11 ]
  %31 = icmp samesign ult i32 %8, %30
  br i1 %31, label %32, label %37

32:                                               ; preds = %29
  %33 = getelementptr inbounds nuw float, ptr addrspace(3) %13, i32 %30
  %34 = load float, ptr addrspace(3) %33, align 4, !tbaa !12
  %35 = load float, ptr addrspace(3) %13, align 4, !tbaa !12
  %36 = fadd float %34, %35
  store float %36, ptr addrspace(3) %13, align 4, !tbaa !12
  br label %37

37:                                               ; preds = %32, %29
  tail call void @llvm.amdgcn.s.barrier()
  %38 = lshr i32 %30, 1
  %39 = icmp eq i32 %38, 0
  br i1 %39, label %27, label %29

40:                                               ; preds = %27
  %41 = and i32 %6, 67108863
  %42 = zext nneg i32 %41 to i64
  %43 = getelementptr inbounds nuw float, ptr addrspace(1) %1, i64 %42
  %44 = load float, ptr addrspace(3) %2, align 4, !tbaa !12
  store float %44, ptr addrspace(1) %43, align 4, !tbaa !12
  br label %45

45:                                               ; preds = %40, %27
  ret void
}

; Function Attrs: mustprogress nofree norecurse nosync nounwind willreturn memory(argmem: readwrite)
define protected amdgpu_kernel void @stencil(ptr addrspace(1) noundef readonly align 4 captures(none) %0, ptr addrspace(1) noundef writeonly align 4 captures(none) %1, i32 noundef %2, i32 noundef %3) local_unnamed_addr #1 !kernel_arg_addr_space !15 !kernel_arg_access_qual !16 !kernel_arg_type !17 !kernel_arg_base_type !17 !kernel_arg_type_qual !18 {
  %5 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %6 = shl i32 %5, 6
  %7 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %8 = add i32 %6, %7
  %9 = and i32 %8, 511
  %10 = lshr i32 %8, 9
  %11 = icmp slt i32 %9, %2
  %12 = icmp slt i32 %10, %3
  %13 = and i1 %11, %12
  br i1 %13, label %14, label %65

14:                                               ; preds = %4
  %15 = zext i32 %8 to i64
  %16 = getelementptr inbounds nuw float, ptr addrspace(1) %0, i64 %15
  %17 = load float, ptr addrspace(1) %16, align 4, !tbaa !12, !amdgpu.noclobber !14
  %18 = icmp eq i32 %9, 0
  br i1 %18, label %25, label %19

19:                                               ; preds = %14
  %20 = add i32 %8, -1
  %21 = zext i32 %20 to i64
  %22 = getelementptr inbounds nuw float, ptr addrspace(1) %0, i64 %21
  %23 = load float, ptr addrspace(1) %22, align 4, !tbaa !12, !amdgpu.noclobber !14
  %24 = fadd float %17, %23
  br label %25

25:                                               ; preds = %19, %14
  %26 = phi float [ %24, %19 ], [ %17, %14 ]
  %27 = phi float [ 2.000000e+00, %19 ], [ 1.000000e+00, %14 ]
  %28 = add nuw nsw i32 %9, 1
  %29 = icmp samesign ult i32 %28, %2
  br i1 %29, label %30, label %37

30:                                               ; preds = %25
  %31 = fadd float %27, 1.000000e+00
  %32 = add i32 %8, 1
  %33 = zext i32 %32 to i64
  %34 = getelementptr inbounds nuw float, ptr addrspace(1) %0, i64 %33
  %35 = load float, ptr addrspace(1) %34, align 4, !tbaa !12, !amdgpu.noclobber !14
  %36 = fadd float %26, %35
  br label %37

37:                                               ; preds = %30, %25
  %38 = phi float [ %36, %30 ], [ %26, %25 ]
  %39 = phi float [ %31, %30 ], [ %27, %25 ]
  %40 = icmp eq i32 %10, 0
  br i1 %40, label %48, label %41

41:                                               ; preds = %37
  %42 = fadd float %39, 1.000000e+00
  %43 = add i32 %8, -512
  %44 = zext i32 %43 to i64
  %45 = getelementptr inbounds nuw float, ptr addrspace(1) %0, i64 %44
  %46 = load float, ptr addrspace(1) %45, align 4, !tbaa !12, !amdgpu.noclobber !14
  %47 = fadd float %38, %46
  br label %48

48:                                               ; preds = %41, %37
  %49 = phi float [ %47, %41 ], [ %38, %37 ]
  %50 = phi float [ %42, %41 ], [ %39, %37 ]
  %51 = add nuw nsw i32 %10, 1
  %52 = icmp samesign ult i32 %51, %3
  br i1 %52, label %53, label %60

53:                                               ; preds = %48
  %54 = fadd float %50, 1.000000e+00
  %55 = add i32 %8, 512
  %56 = zext i32 %55 to i64
  %57 = getelementptr inbounds nuw float, ptr addrspace(1) %0, i64 %56
  %58 = load float, ptr addrspace(1) %57, align 4, !tbaa !12, !amdgpu.noclobber !14
  %59 = fadd float %49, %58
  br label %60

60:                                               ; preds = %53, %48
  %61 = phi float [ %59, %53 ], [ %49, %48 ]
  %62 = phi float [ %54, %53 ], [ %50, %48 ]
  %63 = fdiv float %61, %62, !fpmath !19
  %64 = getelementptr inbounds nuw float, ptr addrspace(1) %1, i64 %15
  store float %63, ptr addrspace(1) %64, align 4, !tbaa !12
  br label %65

65:                                               ; preds = %60, %4
  ret void
}

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: readwrite)
define protected amdgpu_kernel void @probe(ptr addrspace(1) noundef readonly align 4 captures(none) %0, ptr addrspace(1) noundef align 4 captures(none) %1, ptr addrspace(1) noundef writeonly align 4 captures(none) %2, i32 noundef %3) local_unnamed_addr #2 !kernel_arg_addr_space !20 !kernel_arg_access_qual !16 !kernel_arg_type !21 !kernel_arg_base_type !21 !kernel_arg_type_qual !18 {
  %5 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %6 = shl i32 %5, 6
  %7 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %8 = add i32 %6, %7
  %9 = zext i32 %8 to i64
  %10 = getelementptr inbounds nuw i32, ptr addrspace(1) %0, i64 %9
  %11 = load i32, ptr addrspace(1) %10, align 4, !tbaa !4, !amdgpu.noclobber !14
  %12 = icmp eq i32 %3, 0
  br i1 %12, label %28, label %16

13:                                               ; preds = %24
  %14 = add nuw i32 %17, 1
  %15 = icmp eq i32 %14, %3
  br i1 %15, label %28, label %16

16:                                               ; preds = %13, %4
  %17 = phi i32 [ %14, %13 ], [ 0, %4 ]
  %18 = add i32 %17, %11
  %19 = urem i32 %18, %3
  %20 = zext i32 %19 to i64
  %21 = getelementptr inbounds nuw i32, ptr addrspace(1) %1, i64 %20
  %22 = load i32, ptr addrspace(1) %21, align 4, !tbaa !4, !amdgpu.noclobber !14
  %23 = icmp eq i32 %22, %11
  br i1 %23, label %28, label %24

24:                                               ; preds = %16
  %25 = icmp eq i32 %22, 0
  br i1 %25, label %26, label %13

26:                                               ; preds = %24
  store i32 %11, ptr addrspace(1) %21, align 4, !tbaa !4
  %27 = sub i32 0, %19
  br label %28

28:                                               ; preds = %26, %16, %13, %4
  %29 = phi i32 [ -1, %4 ], [ %27, %26 ], [ %19, %16 ], [ -1, %13 ]
  %30 = getelementptr inbounds nuw i32, ptr addrspace(1) %2, i64 %9
  store i32 %29, ptr addrspace(1) %30, align 4, !tbaa !4
  ret void
}

; Function Attrs: mustprogress nofree norecurse nosync nounwind willreturn memory(argmem: readwrite)
define protected amdgpu_kernel void @hue(ptr addrspace(1) noundef readonly align 16 captures(none) %0, ptr addrspace(1) noundef writeonly align 4 captures(none) %1, ptr addrspace(1) noundef writeonly align 4 captures(none) %2) local_unnamed_addr #1 !kernel_arg_addr_space !22 !kernel_arg_access_qual !23 !kernel_arg_type !24 !kernel_arg_base_type !25 !kernel_arg_type_qual !26 {
  %4 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %5 = shl i32 %4, 6
  %6 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %7 = add i32 %5, %6
  %8 = zext i32 %7 to i64
  %9 = getelementptr inbounds nuw <4 x float>, ptr addrspace(1) %0, i64 %8
  %10 = load <4 x float>, ptr addrspace(1) %9, align 16, !tbaa !27, !amdgpu.noclobber !14
  %11 = extractelement <4 x float> %10, i64 0
  %12 = extractelement <4 x float> %10, i64 1
  %13 = extractelement <4 x float> %10, i64 2
  %14 = tail call float @llvm.maxnum.f32(float %12, float %13)
  %15 = tail call float @llvm.maxnum.f32(float %11, float %14)
  %16 = tail call float @llvm.minnum.f32(float %12, float %13)
  %17 = tail call float @llvm.minnum.f32(float %11, float %16)
  %18 = fsub float %15, %17
  %19 = fcmp olt float %18, 0x3F847AE140000000
  br i1 %19, label %20, label %22

20:                                               ; preds = %3
  %21 = getelementptr inbounds nuw i32, ptr addrspace(1) %2, i64 %8
  store i32 1, ptr addrspace(1) %21, align 4, !tbaa !4
  br label %39

22:                                               ; preds = %3
  %23 = fcmp oeq float %11, %15
  br i1 %23, label %24, label %28

24:                                               ; preds = %22
  %25 = fsub float %12, %13
  %26 = fdiv float %25, %18, !fpmath !19
  %27 = getelementptr inbounds nuw float, ptr addrspace(1) %1, i64 %8
  store float %26, ptr addrspace(1) %27, align 4, !tbaa !12
  br label %39

28:                                               ; preds = %22
  %29 = fcmp oeq float %12, %15
  %30 = getelementptr inbounds nuw float, ptr addrspace(1) %1, i64 %8
  br i1 %29, label %31, label %35

31:                                               ; preds = %28
  %32 = fsub float %13, %11
  %33 = fdiv float %32, %18, !fpmath !19
  %34 = fadd float %33, 2.000000e+00
  store float %34, ptr addrspace(1) %30, align 4, !tbaa !12
  br label %39

35:                                               ; preds = %28
  %36 = fsub float %11, %12
  %37 = fdiv float %36, %18, !fpmath !19
  %38 = fadd float %37, 4.000000e+00
  store float %38, ptr addrspace(1) %30, align 4, !tbaa !12
  br label %39

39:                                               ; preds = %35, %31, %24, %20
  ret void
}

; Function Attrs: mustprogress nofree norecurse nosync nounwind willreturn memory(argmem: readwrite)
define protected amdgpu_kernel void @blend(ptr addrspace(1) noundef readonly align 4 captures(none) %0, ptr addrspace(1) noundef readonly align 4 captures(none) %1, ptr addrspace(1) noundef writeonly align 4 captures(none) %2, ptr addrspace(1) noundef readonly align 4 captures(none) %3) local_unnamed_addr #1 !kernel_arg_addr_space !28 !kernel_arg_access_qual !16 !kernel_arg_type !29 !kernel_arg_base_type !29 !kernel_arg_type_qual !30 {
  %5 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %6 = shl i32 %5, 6
  %7 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %8 = add i32 %6, %7
  %9 = zext i32 %8 to i64
  %10 = getelementptr inbounds nuw i32, ptr addrspace(1) %3, i64 %9
  %11 = load i32, ptr addrspace(1) %10, align 4, !tbaa !4, !amdgpu.noclobber !14
  switch i32 %11, label %32 [
    i32 0, label %12
    i32 1, label %16
    i32 2, label %23
    i32 3, label %23
  ]

12:                                               ; preds = %4
  %13 = getelementptr inbounds nuw float, ptr addrspace(1) %0, i64 %9
  %14 = load float, ptr addrspace(1) %13, align 4, !tbaa !12, !amdgpu.noclobber !14
  %15 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %9
  store float %14, ptr addrspace(1) %15, align 4, !tbaa !12
  br label %34

16:                                               ; preds = %4
  %17 = getelementptr inbounds nuw float, ptr addrspace(1) %0, i64 %9
  %18 = load float, ptr addrspace(1) %17, align 4, !tbaa !12, !amdgpu.noclobber !14
  %19 = getelementptr inbounds nuw float, ptr addrspace(1) %1, i64 %9
  %20 = load float, ptr addrspace(1) %19, align 4, !tbaa !12, !amdgpu.noclobber !14
  %21 = fmul float %18, %20
  %22 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %9
  store float %21, ptr addrspace(1) %22, align 4, !tbaa !12
  br label %34

23:                                               ; preds = %4, %4
  %24 = getelementptr inbounds nuw float, ptr addrspace(1) %1, i64 %9
  %25 = load float, ptr addrspace(1) %24, align 4, !tbaa !12, !amdgpu.noclobber !14
  %26 = fcmp une float %25, 0.000000e+00
  br i1 %26, label %27, label %34

27:                                               ; preds = %23
  %28 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %9
  %29 = getelementptr inbounds nuw float, ptr addrspace(1) %0, i64 %9
  %30 = load float, ptr addrspace(1) %29, align 4, !tbaa !12, !amdgpu.noclobber !14
  %31 = fdiv float %30, %25, !fpmath !19
  store float %31, ptr addrspace(1) %28, align 4, !tbaa !12
  br label %34

32:                                               ; preds = %4
  %33 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %9
  store float 0.000000e+00, ptr addrspace(1) %33, align 4, !tbaa !12
  br label %34

34:                                               ; preds = %32, %27, %23, %16, %12
  ret void
}

; Function Attrs: convergent nofree norecurse nounwind
define protected amdgpu_kernel void @scan(ptr addrspace(1) noundef align 4 captures(none) %0, ptr addrspace(3) noundef align 4 captures(none) %1, i32 noundef %2, i32 noundef %3) local_unnamed_addr #0 !kernel_arg_addr_space !31 !kernel_arg_access_qual !16 !kernel_arg_type !32 !kernel_arg_base_type !32 !kernel_arg_type_qual !33 {
  %5 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %6 = shl i32 %5, 6
  %7 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %8 = add i32 %6, %7
  %9 = zext i32 %8 to i64
  %10 = getelementptr inbounds nuw i32, ptr addrspace(1) %0, i64 %9
  %11 = load i32, ptr addrspace(1) %10, align 4, !tbaa !4, !amdgpu.noclobber !14
  %12 = getelementptr inbounds nuw i32, ptr addrspace(3) %1, i32 %7
  store i32 %11, ptr addrspace(3) %12, align 4, !tbaa !4
  %13 = icmp sgt i32 %2, 0
  br i1 %13, label %17, label %14

14:                                               ; preds = %26, %4
  %15 = phi i32 [ %11, %4 ], [ %29, %26 ]
  %16 = icmp eq i32 %3, 0
  br i1 %16, label %32, label %37

17:                                               ; preds = %26, %4
  %18 = phi i32 [ %30, %26 ], [ 0, %4 ]
  tail call void @llvm.amdgcn.s.barrier()
  %19 = and i32 %18, 31
  %20 = shl nuw i32 1, %19
  %21 = icmp ult i32 %7, %20
  br i1 %21, label %26, label %22

22:                                               ; preds = %17
  %23 = sub nuw nsw i32 %7, %20
  %24 = getelementptr inbounds nuw i32, ptr addrspace(3) %1, i32 %23
  %25 = load i32, ptr addrspace(3) %24, align 4, !tbaa !4
  br label %26

26:                                               ; preds = %22, %17
  %27 = phi i32 [ %25, %22 ], [ 0, %17 ]
  tail call void @llvm.amdgcn.s.barrier()
  %28 = load i32, ptr addrspace(3) %12, align 4, !tbaa !4
  %29 = add nsw i32 %28, %27
  store i32 %29, ptr addrspace(3) %12, align 4, !tbaa !4
  %30 = add nuw nsw i32 %18, 1
  %31 = icmp eq i32 %30, %2
  br i1 %31, label %14, label %17

32:                                               ; preds = %14
  tail call void @llvm.amdgcn.s.barrier()
  %33 = icmp eq i32 %7, 0
  br i1 %33, label %37, label %34

34:                                               ; preds = %32
  %35 = getelementptr i8, ptr addrspace(3) %12, i32 -4
  %36 = load i32, ptr addrspace(3) %35, align 4, !tbaa !4
  br label %37

37:                                               ; preds = %34, %32, %14
  %38 = phi i32 [ 0, %32 ], [ %36, %34 ], [ %15, %14 ]
  store i32 %38, ptr addrspace(1) %10, align 4, !tbaa !4
  ret void
}

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: readwrite)
define protected amdgpu_kernel void @escape(ptr addrspace(1) noundef readonly align 8 captures(none) %0, ptr addrspace(1) noundef writeonly align 4 captures(none) %1, i32 noundef %2) local_unnamed_addr #2 !kernel_arg_addr_space !34 !kernel_arg_access_qual !23 !kernel_arg_type !35 !kernel_arg_base_type !36 !kernel_arg_type_qual !26 {
  %4 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %5 = shl i32 %4, 6
  %6 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %7 = add i32 %5, %6
  %8 = zext i32 %7 to i64
  %9 = getelementptr inbounds nuw <2 x float>, ptr addrspace(1) %0, i64 %8
  %10 = load <2 x float>, ptr addrspace(1) %9, align 8, !tbaa !27, !amdgpu.noclobber !14
  %11 = icmp sgt i32 %2, 0
  br i1 %11, label %12, label %35

12:                                               ; preds = %30, %3
  %13 = phi <2 x float> [ %24, %30 ], [ zeroinitializer, %3 ]
  %14 = phi i32 [ %31, %30 ], [ 0, %3 ]
  %15 = extractelement <2 x float> %13, i64 0
  %16 = extractelement <2 x float> %13, i64 1
  %17 = fneg float %16
  %18 = fmul float %16, %17
  %19 = tail call float @llvm.fmuladd.f32(float %15, float %15, float %18)
  %20 = insertelement <2 x float> poison, float %19, i64 0
  %21 = fmul float %15, 2.000000e+00
  %22 = fmul float %16, %21
  %23 = insertelement <2 x float> %20, float %22, i64 1
  %24 = fadd <2 x float> %10, %23
  %25 = extractelement <2 x float> %24, i64 0
  %26 = extractelement <2 x float> %24, i64 1
  %27 = fmul float %26, %26
  %28 = tail call float @llvm.fmuladd.f32(float %25, float %25, float %27)
  %29 = fcmp ogt float %28, 4.000000e+00
  br i1 %29, label %33, label %30

30:                                               ; preds = %12
  %31 = add nuw nsw i32 %14, 1
  %32 = icmp eq i32 %31, %2
  br i1 %32, label %35, label %12

33:                                               ; preds = %12
  %34 = getelementptr inbounds nuw i32, ptr addrspace(1) %1, i64 %8
  store i32 %14, ptr addrspace(1) %34, align 4, !tbaa !4
  br label %35

35:                                               ; preds = %33, %30, %3
  ret void
}

; Function Attrs: nofree norecurse nounwind memory(argmem: readwrite)
define protected amdgpu_kernel void @histogram(ptr addrspace(1) noundef readonly align 1 captures(none) %0, ptr addrspace(1) noundef align 4 captures(none) %1, i32 noundef %2) local_unnamed_addr #3 !kernel_arg_addr_space !34 !kernel_arg_access_qual !23 !kernel_arg_type !37 !kernel_arg_base_type !37 !kernel_arg_type_qual !26 {
  %4 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %5 = shl i32 %4, 6
  %6 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %7 = add i32 %5, %6
  %8 = icmp ult i32 %7, %2
  br i1 %8, label %9, label %26

9:                                                ; preds = %3
  %10 = getelementptr inbounds nuw i8, ptr addrspace(1) %1, i64 1020
  br label %11

11:                                               ; preds = %23, %9
  %12 = phi i32 [ %7, %9 ], [ %24, %23 ]
  %13 = zext i32 %12 to i64
  %14 = getelementptr inbounds nuw i8, ptr addrspace(1) %0, i64 %13
  %15 = load i8, ptr addrspace(1) %14, align 1, !tbaa !27
  switch i8 %15, label %16 [
    i8 0, label %26
    i8 1, label %23
  ]

16:                                               ; preds = %11
  %17 = icmp ult i8 %15, 6
  br i1 %17, label %18, label %22

18:                                               ; preds = %16
  %19 = zext nneg i8 %15 to i64
  %20 = getelementptr inbounds nuw i32, ptr addrspace(1) %1, i64 %19
  %21 = atomicrmw add ptr addrspace(1) %20, i32 1 syncscope("agent-one-as") monotonic, align 4, !amdgpu.no.fine.grained.memory !14, !amdgpu.no.remote.memory !14
  br label %23

22:                                               ; preds = %16
  store i32 %12, ptr addrspace(1) %10, align 4, !tbaa !4
  br label %23

23:                                               ; preds = %22, %18, %11
  %24 = add i32 %12, 64
  %25 = icmp ult i32 %24, %2
  br i1 %25, label %11, label %26

26:                                               ; preds = %23, %11, %3
  ret void
}

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #4

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #4

; Function Attrs: convergent nocallback nofree nounwind willreturn
declare void @llvm.amdgcn.s.barrier() #5

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.maxnum.f32(float, float) #6

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.minnum.f32(float, float) #6

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.fmuladd.f32(float, float, float) #6

attributes #0 = { convergent nofree norecurse nounwind "amdgpu-flat-work-group-size"="1,256" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx1030" "target-features"="+16-bit-insts,+atomic-fmin-fmax-global-f32,+atomic-fmin-fmax-global-f64,+ci-insts,+cube-insts,+cvt-pknorm-vop2-insts,+dl-insts,+dot1-insts,+dot10-insts,+dot2-insts,+dot5-insts,+dot6-insts,+dot7-insts,+dpp,+gfx10-3-insts,+gfx10-insts,+gfx8-insts,+gfx9-insts,+lerp-inst,+qsad-insts,+s-memrealtime,+s-memtime-inst,+sad-insts,+wavefrontsize32" "uniform-work-group-size"="true" }
attributes #1 = { mustprogress nofree norecurse nosync nounwind willreturn memory(argmem: readwrite) "amdgpu-flat-work-group-size"="1,256" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx1030" "target-features"="+16-bit-insts,+atomic-fmin-fmax-global-f32,+atomic-fmin-fmax-global-f64,+ci-insts,+cube-insts,+cvt-pknorm-vop2-insts,+dl-insts,+dot1-insts,+dot10-insts,+dot2-insts,+dot5-insts,+dot6-insts,+dot7-insts,+dpp,+gfx10-3-insts,+gfx10-insts,+gfx8-insts,+gfx9-insts,+lerp-inst,+qsad-insts,+s-memrealtime,+s-memtime-inst,+sad-insts,+wavefrontsize32" "uniform-work-group-size"="true" }
attributes #2 = { nofree norecurse nosync nounwind memory(argmem: readwrite) "amdgpu-flat-work-group-size"="1,256" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx1030" "target-features"="+16-bit-insts,+atomic-fmin-fmax-global-f32,+atomic-fmin-fmax-global-f64,+ci-insts,+cube-insts,+cvt-pknorm-vop2-insts,+dl-insts,+dot1-insts,+dot10-insts,+dot2-insts,+dot5-insts,+dot6-insts,+dot7-insts,+dpp,+gfx10-3-insts,+gfx10-insts,+gfx8-insts,+gfx9-insts,+lerp-inst,+qsad-insts,+s-memrealtime,+s-memtime-inst,+sad-insts,+wavefrontsize32" "uniform-work-group-size"="true" }
attributes #3 = { nofree norecurse nounwind memory(argmem: readwrite) "amdgpu-flat-work-group-size"="1,256" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx1030" "target-features"="+16-bit-insts,+atomic-fmin-fmax-global-f32,+atomic-fmin-fmax-global-f64,+ci-insts,+cube-insts,+cvt-pknorm-vop2-insts,+dl-insts,+dot1-insts,+dot10-insts,+dot2-insts,+dot5-insts,+dot6-insts,+dot7-insts,+dpp,+gfx10-3-insts,+gfx10-insts,+gfx8-insts,+gfx9-insts,+lerp-inst,+qsad-insts,+s-memrealtime,+s-memtime-inst,+sad-insts,+wavefrontsize32" "uniform-work-group-size"="true" }
attributes #4 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #5 = { convergent nocallback nofree nounwind willreturn }
attributes #6 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }

!llvm.module.flags = !{!0, !1, !2}
!opencl.ocl.version = !{!3}
!llvm.errno.tbaa = !{!4}

!0 = !{i32 1, !"amdhsa_code_object_version", i32 600}
!1 = !{i32 1, !"wchar_size", i32 4}
!2 = !{i32 8, !"PIC Level", i32 2}
!3 = !{i32 1, i32 2}
!4 = !{!5, !5, i64 0}
!5 = !{!"int", !6, i64 0}
!6 = !{!"omnipotent char", !7, i64 0}
!7 = !{!"Simple C/C++ TBAA"}
!8 = !{i32 1, i32 1, i32 3, i32 0, i32 0}
!9 = !{!"none", !"none", !"none", !"none", !"none"}
!10 = !{!"float*", !"float*", !"float*", !"uint", !"uint"}
!11 = !{!"const", !"", !"", !"", !""}
!12 = !{!13, !13, i64 0}
!13 = !{!"float", !6, i64 0}
!14 = !{}
!15 = !{i32 1, i32 1, i32 0, i32 0}
!16 = !{!"none", !"none", !"none", !"none"}
!17 = !{!"float*", !"float*", !"int", !"int"}
!18 = !{!"const", !"", !"", !""}
!19 = !{float 2.500000e+00}
!20 = !{i32 1, i32 1, i32 1, i32 0}
!21 = !{!"uint*", !"uint*", !"int*", !"uint"}
!22 = !{i32 1, i32 1, i32 1}
!23 = !{!"none", !"none", !"none"}
!24 = !{!"float4*", !"float*", !"int*"}
!25 = !{!"float __attribute__((ext_vector_type(4)))*", !"float*", !"int*"}
!26 = !{!"const", !"", !""}
!27 = !{!6, !6, i64 0}
!28 = !{i32 1, i32 1, i32 1, i32 1}
!29 = !{!"float*", !"float*", !"float*", !"int*"}
!30 = !{!"const", !"const", !"", !"const"}
!31 = !{i32 1, i32 3, i32 0, i32 0}
!32 = !{!"int*", !"int*", !"int", !"int"}
!33 = !{!"", !"", !"", !""}
!34 = !{i32 1, i32 1, i32 0}
!35 = !{!"float2*", !"int*", !"int"}
!36 = !{!"float __attribute__((ext_vector_type(2)))*", !"int*", !"int"}
!37 = !{!"uchar*", !"uint*", !"uint"}
