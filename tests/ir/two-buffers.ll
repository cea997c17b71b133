; DirectX cannot lower a select or a phi of handles.
; RUN: eqflow opt %s | FileCheck %s
; CHECK-NOT: {{(select|phi) .*target\(}}
; CHECK: ret void
; TARGETS: dxil

target datalayout = "e-m:e-p:32:32-i1:32-i8:8-i16:16-i32:32-i64:64-f16:16-f32:32-f64:64-n8:16:32:64-v48:16:16-v96:32:32-v192:64:64"
target triple = "dxil-pc-shadermodel6.6-compute"

define void @main() #0 {
entry:
  %id = call i32 @llvm.dx.thread.id(i32 0)
  %ha = call target("dx.RawBuffer", i32, 1, 0) @llvm.dx.resource.handlefrombinding.tdx.RawBuffer_i32_1_0t(i32 0, i32 0, i32 1, i32 0, ptr null)
  %hb = call target("dx.RawBuffer", i32, 1, 0) @llvm.dx.resource.handlefrombinding.tdx.RawBuffer_i32_1_0t(i32 0, i32 1, i32 1, i32 0, ptr null)
  %low = icmp ult i32 %id, 4
  br i1 %low, label %left, label %right

left:
  %p = call ptr @llvm.dx.resource.getpointer.p0.tdx.RawBuffer_i32_1_0t(target("dx.RawBuffer", i32, 1, 0) %ha, i32 %id)
  %x = load i32, ptr %p, align 4
  %x1 = add i32 %x, 1
  store i32 %x1, ptr %p, align 4
  br label %done

right:
  %q = call ptr @llvm.dx.resource.getpointer.p0.tdx.RawBuffer_i32_1_0t(target("dx.RawBuffer", i32, 1, 0) %hb, i32 %id)
  %y = load i32, ptr %q, align 4
  %y1 = add i32 %y, 1
  store i32 %y1, ptr %q, align 4
  br label %done

done:
  ret void
}

declare ptr @llvm.dx.resource.getpointer.p0.tdx.RawBuffer_i32_1_0t(target("dx.RawBuffer", i32, 1, 0), i32) #1

declare target("dx.RawBuffer", i32, 1, 0) @llvm.dx.resource.handlefrombinding.tdx.RawBuffer_i32_1_0t(i32, i32, i32, i32, ptr) #1

declare i32 @llvm.dx.thread.id(i32) #2

attributes #0 = { "hlsl.numthreads"="8,1,1" "hlsl.shader"="compute" }
attributes #1 = { nocallback nofree nosync nounwind willreturn memory(none) }
attributes #2 = { nounwind willreturn memory(none) }
