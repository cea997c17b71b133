source_filename = "examples/search.hlsl"
target datalayout = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-n8:16:32:64-G10"
target triple = "spirv-unknown-vulkan1.3-library"

; Function Attrs: alwaysinline convergent mustprogress norecurse nounwind
define spir_func noundef i32 @_Z6searchjj(i32 noundef %lane, i32 noundef %wanted) #0 {
entry:
  %0 = call token @llvm.experimental.convergence.entry()
  br label %for.cond

for.cond:                                         ; preds = %for.inc20, %entry
  %row.0 = phi i32 [ 0, %entry ], [ %inc21, %for.inc20 ]
  %total.0 = phi i32 [ 0, %entry ], [ %total.2, %for.inc20 ]
  %retval.0 = phi i32 [ undef, %entry ], [ %retval.2, %for.inc20 ]
  %1 = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %0) ]
  %cmp = icmp ult i32 %row.0, 8
  br i1 %cmp, label %for.body, label %for.cond.cleanup

for.cond.cleanup:                                 ; preds = %for.cond
  br label %cleanup22

for.body:                                         ; preds = %for.cond
  %shr.mask = and i32 %row.0, 31
  %shr = lshr i32 %lane, %shr.mask
  %and = and i32 %shr, 1
  %cmp1 = icmp eq i32 %and, 0
  br i1 %cmp1, label %if.then, label %if.end

if.then:                                          ; preds = %for.body
  %hlsl.wave.active.sum2 = call spir_func i32 @llvm.spv.wave.reduce.sum.i32(i32 %row.0) [ "convergencectrl"(token %1) ]
  %add = add i32 %total.0, %hlsl.wave.active.sum2
  br label %for.inc20

if.end:                                           ; preds = %for.body
  br label %for.cond3

for.cond3:                                        ; preds = %for.inc, %if.end
  %total.3 = phi i32 [ %total.0, %if.end ], [ %add19, %for.inc ]
  %column.0 = phi i32 [ 0, %if.end ], [ %inc, %for.inc ]
  %2 = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %1) ]
  %cmp4 = icmp ult i32 %column.0, %row.0
  br i1 %cmp4, label %for.body6, label %for.cond.cleanup5

for.cond.cleanup5:                                ; preds = %for.cond3
  br label %cleanup

for.body6:                                        ; preds = %for.cond3
  %mul = mul i32 %row.0, %column.0
  %add7 = add i32 %mul, %lane
  %cmp8 = icmp eq i32 %add7, %wanted
  br i1 %cmp8, label %if.then9, label %if.end12

if.then9:                                         ; preds = %for.body6
  %hlsl.wave.active.sum10 = call spir_func i32 @llvm.spv.wave.reduce.sum.i32(i32 %column.0) [ "convergencectrl"(token %2) ]
  %add11 = add i32 %total.3, %hlsl.wave.active.sum10
  br label %cleanup

if.end12:                                         ; preds = %for.body6
  %cmp13 = icmp ugt i32 %total.3, 1000
  br i1 %cmp13, label %land.lhs.true, label %if.end18

land.lhs.true:                                    ; preds = %if.end12
  %cmp14 = icmp ugt i32 %lane, 3
  br i1 %cmp14, label %land.lhs.true15, label %if.end18

land.lhs.true15:                                  ; preds = %land.lhs.true
  %cmp16 = icmp ne i32 %wanted, 0
  br i1 %cmp16, label %if.then17, label %if.end18

if.then17:                                        ; preds = %land.lhs.true15
  br label %cleanup

if.end18:                                         ; preds = %land.lhs.true15, %land.lhs.true, %if.end12
  %add19 = add i32 %total.3, %column.0
  br label %for.inc

for.inc:                                          ; preds = %if.end18
  %inc = add i32 %column.0, 1
  br label %for.cond3, !llvm.loop !6

cleanup:                                          ; preds = %if.then17, %if.then9, %for.cond.cleanup5
  %total.4 = phi i32 [ %add11, %if.then9 ], [ %total.3, %if.then17 ], [ %total.3, %for.cond.cleanup5 ]
  %cleanup.dest.slot.1 = phi i32 [ 5, %if.then9 ], [ 1, %if.then17 ], [ 5, %for.cond.cleanup5 ]
  %retval.3 = phi i32 [ %retval.0, %if.then9 ], [ %total.3, %if.then17 ], [ %retval.0, %for.cond.cleanup5 ]
  switch i32 %cleanup.dest.slot.1, label %cleanup22 [
    i32 5, label %for.end
  ]

for.end:                                          ; preds = %cleanup
  br label %for.inc20

for.inc20:                                        ; preds = %for.end, %if.then
  %total.2 = phi i32 [ %add, %if.then ], [ %total.4, %for.end ]
  %retval.2 = phi i32 [ %retval.0, %if.then ], [ %retval.3, %for.end ]
  %inc21 = add i32 %row.0, 1
  br label %for.cond, !llvm.loop !9

cleanup22:                                        ; preds = %cleanup, %for.cond.cleanup
  %total.1 = phi i32 [ %total.4, %cleanup ], [ %total.0, %for.cond.cleanup ]
  %cleanup.dest.slot.0 = phi i32 [ %cleanup.dest.slot.1, %cleanup ], [ 2, %for.cond.cleanup ]
  %retval.1 = phi i32 [ %retval.3, %cleanup ], [ %retval.0, %for.cond.cleanup ]
  switch i32 %cleanup.dest.slot.0, label %cleanup31 [
    i32 2, label %for.end24
  ]

for.end24:                                        ; preds = %cleanup22
  %and25 = and i32 %lane, 3
  switch i32 %and25, label %sw.default [
    i32 0, label %sw.bb
    i32 1, label %sw.bb27
    i32 2, label %sw.bb30
  ]

sw.bb:                                            ; preds = %for.end24
  %mul26 = mul i32 %total.1, 3
  br label %sw.bb27

sw.bb27:                                          ; preds = %sw.bb, %for.end24
  %total.5 = phi i32 [ %mul26, %sw.bb ], [ %total.1, %for.end24 ]
  %hlsl.wave.active.sum28 = call spir_func i32 @llvm.spv.wave.reduce.sum.i32(i32 %total.5) [ "convergencectrl"(token %0) ]
  %add29 = add i32 %total.5, %hlsl.wave.active.sum28
  br label %sw.epilog

sw.bb30:                                          ; preds = %for.end24
  br label %cleanup31

sw.default:                                       ; preds = %for.end24
  %xor = xor i32 %total.1, %wanted
  br label %sw.epilog

sw.epilog:                                        ; preds = %sw.default, %sw.bb27
  %total.6 = phi i32 [ %xor, %sw.default ], [ %add29, %sw.bb27 ]
  br label %cleanup31

cleanup31:                                        ; preds = %sw.epilog, %sw.bb30, %cleanup22
  %retval.4 = phi i32 [ %retval.1, %cleanup22 ], [ %total.6, %sw.epilog ], [ 7, %sw.bb30 ]
  ret i32 %retval.4
}

; Function Attrs: convergent nocallback nofree nosync nounwind willreturn memory(none)
declare token @llvm.experimental.convergence.entry() #1

; Function Attrs: nocallback nofree nosync nounwind willreturn memory(argmem: readwrite)
declare void @llvm.lifetime.start.p0(ptr captures(none)) #2

; Function Attrs: convergent nocallback nofree nosync nounwind willreturn memory(none)
declare token @llvm.experimental.convergence.loop() #1

; Function Attrs: convergent nocallback nofree nosync nounwind willreturn memory(none)
declare i32 @llvm.spv.wave.reduce.sum.i32(i32) #1

; Function Attrs: nocallback nofree nosync nounwind willreturn memory(argmem: readwrite)
declare void @llvm.lifetime.end.p0(ptr captures(none)) #2

attributes #0 = { alwaysinline convergent mustprogress norecurse nounwind "no-infs-fp-math"="true" "no-nans-fp-math"="true" "no-signed-zeros-fp-math"="true" "no-trapping-math"="true" "stack-protector-buffer-size"="8" }
attributes #1 = { convergent nocallback nofree nosync nounwind willreturn memory(none) }
attributes #2 = { nocallback nofree nosync nounwind willreturn memory(argmem: readwrite) }

!llvm.module.flags = !{!0}
!llvm.errno.tbaa = !{!2}

!0 = !{i32 1, !"wchar_size", i32 4}
!2 = !{!3, !3, i64 0}
!3 = !{!"int", !4, i64 0}
!4 = !{!"omnipotent char", !5, i64 0}
!5 = !{!"Simple C++ TBAA"}
!6 = distinct !{!6, !7, !8}
!7 = !{!"llvm.loop.mustprogress"}
!8 = !{!"llvm.loop.unroll.disable"}
!9 = distinct !{!9, !7, !8}
