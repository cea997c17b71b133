; Debug records do not part a musttail call from its return.
; RUN: eqflow opt %s --target amdgpu --keep-going | opt-22 -passes=verify -disable-output
; TARGETS: generic

declare i32 @g(i32)
define i32 @f2(i32 %x) !dbg !13 {
entry:
  %c = icmp eq i32 %x, 0
  br i1 %c, label %a, label %b
a:
  %r = musttail call i32 @g(i32 %x), !dbg !16
    #dbg_value(i32 %r, !15, !DIExpression(), !16)
    #dbg_value(i32 %x, !15, !DIExpression(), !16)
  ret i32 %r
b:
  ret i32 5
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !DISubroutineType(types: !{})
!13 = distinct !DISubprogram(name: "f2", file: !1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!15 = !DILocalVariable(name: "v", scope: !13)
!16 = !DILocation(line: 1, scope: !13)
