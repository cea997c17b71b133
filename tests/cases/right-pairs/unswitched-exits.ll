; A random kernel. One of its unswitched copies is no loop, so the second version is past the header when the first comes to it.
; If the invariant moves off that header, the other copy goes round without one, and its list of loads grows without end.
; RUN: eqflow opt %s --weight copies=9 -o %t.ll --stats 2>&1 | FileCheck %s --implicit-check-not 'not proved'
; RUN: eqflow verify %s %t.ll --require proved
; CHECK: unswitch-loop
target triple = "amdgcn-amd-amdhsa"
define protected amdgpu_kernel void @run(ptr addrspace(1) noalias noundef readonly align 4 captures(none) %0, ptr addrspace(1) noalias noundef align 4 captures(none) %1, i32 noundef %2) local_unnamed_addr {
  %run.kernarg.segment = call nonnull align 16 dereferenceable(20) ptr addrspace(4) @llvm.amdgcn.kernarg.segment.ptr()
  %.kernarg.offset = getelementptr inbounds i8, ptr addrspace(4) %run.kernarg.segment, i64 16
  %.load = load i32, ptr addrspace(4) %.kernarg.offset, align 16
  %4 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %5 = shl i32 %4, 6
  %6 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %7 = add i32 %5, %6
  %8 = zext i32 %7 to i64
  %9 = getelementptr inbounds nuw i32, ptr addrspace(1) %0, i64 %8
  %10 = load i32, ptr addrspace(1) %9, align 4
  %11 = lshr i32 %7, 16
  %12 = xor i32 %11, %7
  %13 = mul i32 %12, 2146121005
  %14 = lshr i32 %13, 15
  %15 = xor i32 %14, %13
  %16 = mul i32 %15, -2073254261
  %17 = lshr i32 %16, 16
  %18 = xor i32 %17, %16
  %19 = lshr i32 %7, 3
  %20 = getelementptr inbounds nuw i8, ptr addrspace(1) %0, i64 28
  %21 = load i32, ptr addrspace(1) %20, align 4
  %22 = add i32 %18, %7
  %23 = add i32 %22, %21
  %24 = lshr i32 %23, 1
  %25 = add i32 %7, 17
  %26 = shl i32 %7, 3
  %27 = zext i32 %26 to i64
  %28 = getelementptr i32, ptr addrspace(1) %1, i64 %27
  %29 = add i32 %7, 13
  %30 = and i32 %29, 255
  %31 = zext nneg i32 %30 to i64
  %32 = getelementptr inbounds nuw i32, ptr addrspace(1) %0, i64 %31
  %33 = and i32 %6, 15
  %34 = icmp eq i32 %33, 3
  %35 = and i32 %.load, 15
  %36 = icmp eq i32 %35, 3
  %37 = urem i32 %.load, 7
  %38 = icmp samesign ult i32 %37, 3
  %39 = lshr i32 %.load, 2
  br label %40
40:
  %41 = phi i32 [ %21, %3 ], [ %128, %126 ]
  %42 = phi i32 [ 6, %3 ], [ %math, %126 ]
  %43 = phi i32 [ %19, %3 ], [ %125, %126 ]
  %44 = phi i32 [ %10, %3 ], [ %50, %126 ]
  %45 = add i32 %44, %41
  %46 = and i32 %45, 255
  %47 = zext nneg i32 %46 to i64
  %48 = getelementptr inbounds nuw i32, ptr addrspace(1) %0, i64 %47
  %49 = load i32, ptr addrspace(1) %48, align 4
  %50 = add i32 %49, %44
  %51 = lshr i32 %43, 3
  %52 = xor i32 %51, %24
  %53 = and i32 %52, 1
  %54 = icmp eq i32 %53, 0
  br i1 %54, label %62, label %55
55:
  %56 = phi i32 [ %77, %100 ], [ %41, %40 ]
  %57 = phi i32 [ %101, %100 ], [ %42, %40 ]
  %58 = phi i32 [ %76, %100 ], [ %43, %40 ]
  %59 = add i32 %50, %6
  %60 = and i32 %59, 2
  %61 = icmp eq i32 %60, 0
  br i1 %61, label %122, label %150
62:
  %63 = load <2 x i32>, ptr addrspace(1) %28, align 4
  %64 = extractelement <2 x i32> %63, i32 0
  %65 = extractelement <2 x i32> %63, i32 1
  %66 = add i32 %25, %64
  %67 = add i32 %50, %23
  %68 = add i32 %67, %65
  %69 = insertelement <2 x i32> poison, i32 %66, i32 0
  %70 = insertelement <2 x i32> %69, i32 %68, i32 1
  store <2 x i32> %70, ptr addrspace(1) %28, align 4
  %71 = load i32, ptr addrspace(1) %32, align 4
  %72 = and i32 %71, 3
  %73 = icmp ne i32 %42, 0
  %74 = add nuw nsw i32 %72, 1
  br label %75
75:
  %lsr.iv = phi i32 [ %lsr.iv.next, %118 ], [ %74, %62 ]
  %76 = phi i32 [ %43, %62 ], [ %120, %118 ]
  %77 = phi i32 [ %41, %62 ], [ %119, %118 ]
  %78 = add i32 %77, %50
  %79 = and i32 %78, 255
  %80 = zext nneg i32 %79 to i64
  %81 = getelementptr inbounds nuw i32, ptr addrspace(1) %0, i64 %80
  %82 = load i32, ptr addrspace(1) %81, align 4
  %83 = and i32 %82, 15
  %84 = icmp eq i32 %83, 3
  br i1 %84, label %118, label %85
85:
  %86 = add i32 %77, %.load
  %87 = and i32 %86, 15
  %88 = icmp eq i32 %87, 3
  br i1 %88, label %112, label %89
89:
  %90 = sub i32 %.load, %77
  %91 = and i32 %90, 2
  %92 = icmp eq i32 %91, 0
  %93 = and i32 %78, 15
  %94 = icmp eq i32 %93, 3
  %95 = or i1 %92, %94
  br i1 %95, label %112, label %96
96:
  %97 = and i32 %86, 7
  %98 = icmp eq i32 %97, 1
  %99 = select i1 %98, i1 %73, i1 false
  br i1 %99, label %100, label %102
100:
  %101 = add i32 %42, -1
  br label %55
102:
  %103 = and i32 %86, 255
  %104 = zext nneg i32 %103 to i64
  %105 = getelementptr inbounds nuw i32, ptr addrspace(1) %0, i64 %104
  %106 = load i32, ptr addrspace(1) %105, align 4
  %107 = add i32 %106, %77
  %108 = and i32 %107, 60
  %109 = icmp eq i32 %108, 0
  %110 = select i1 %34, i1 %109, i1 false
  %111 = and i1 %36, %110
  br i1 %111, label %112, label %162
112:
  %113 = phi i32 [ %107, %102 ], [ %77, %85 ], [ %77, %89 ]
  %114 = add i32 %76, 93
  %115 = add i32 %114, %113
  %116 = shl i32 %113, 1
  %117 = add i32 %116, 65
  br label %118
118:
  %119 = phi i32 [ %117, %112 ], [ %77, %75 ]
  %120 = phi i32 [ %115, %112 ], [ %76, %75 ]
  %lsr.iv.next = add nsw i32 %lsr.iv, -1
  %121 = icmp eq i32 %lsr.iv.next, 0
  br i1 %121, label %122, label %75
122:
  %123 = phi i32 [ %56, %55 ], [ %119, %118 ]
  %124 = phi i32 [ %57, %55 ], [ %42, %118 ]
  %125 = phi i32 [ %58, %55 ], [ %120, %118 ]
  br i1 %38, label %126, label %133
126:
  %127 = xor i32 %123, %39
  %128 = add i32 %127, %123
  %129 = and i32 %128, 1
  %130 = icmp ne i32 %129, 0
  %131 = call { i32, i1 } @llvm.uadd.with.overflow.i32(i32 %124, i32 -1)
  %math = extractvalue { i32, i1 } %131, 0
  %ov = extractvalue { i32, i1 } %131, 1
  %132 = select i1 %130, i1 %ov, i1 false
  br i1 %132, label %40, label %150
133:
  %134 = add i32 %123, %.load
  %135 = and i32 %134, 15
  %136 = icmp eq i32 %135, 3
  br i1 %136, label %137, label %150
137:
  %138 = shl i32 %.load, 1
  %139 = and i32 %138, 254
  %140 = zext nneg i32 %139 to i64
  %141 = getelementptr inbounds nuw i32, ptr addrspace(1) %0, i64 %140
  %142 = add i32 %123, 64
  %143 = and i32 %142, 255
  %144 = zext nneg i32 %143 to i64
  %145 = getelementptr inbounds nuw i32, ptr addrspace(1) %0, i64 %144
  %146 = load i32, ptr addrspace(1) %145, align 4
  %147 = add i32 %146, %50
  %148 = load i32, ptr addrspace(1) %141, align 4
  %149 = add i32 %148, %.load
  br label %150
150:
  %151 = phi i32 [ %123, %133 ], [ %123, %137 ], [ %128, %126 ], [ %56, %55 ]
  %152 = phi i32 [ %.load, %133 ], [ %149, %137 ], [ %.load, %126 ], [ %.load, %55 ]
  %153 = phi i32 [ %125, %133 ], [ %125, %137 ], [ %125, %126 ], [ %58, %55 ]
  %154 = phi i32 [ %50, %133 ], [ %147, %137 ], [ %50, %126 ], [ %50, %55 ]
  %155 = mul i32 %23, 3
  %156 = add i32 %154, %155
  %157 = getelementptr inbounds nuw i8, ptr addrspace(1) %28, i64 16
  %158 = insertelement <4 x i32> poison, i32 %156, i32 0
  %159 = insertelement <4 x i32> %158, i32 %153, i32 1
  %160 = insertelement <4 x i32> %159, i32 %151, i32 2
  %161 = insertelement <4 x i32> %160, i32 %152, i32 3
  store <4 x i32> %161, ptr addrspace(1) %157, align 4
  br label %162
162:
  ret void
}
declare noundef i32 @llvm.amdgcn.workgroup.id.x()
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
declare noundef align 4 ptr addrspace(4) @llvm.amdgcn.kernarg.segment.ptr()
declare { i32, i1 } @llvm.uadd.with.overflow.i32(i32, i32)
