; A select takes over the weights and the debug location of its branch.
; RUN: eqflow opt %s -o %t; opt-22 -S -passes=verify -disable-upgrade-debug-info %t | FileCheck %s
; CHECK: select i1 %small, i32 %b, i32 %c, !dbg [[AT:![0-9]+]], !prof [[ODDS:![0-9]+]]
; CHECK: [[AT]] = !DILocation(line: 7
; CHECK: [[ODDS]] = !{!"branch_weights", i32 3, i32 5}

define i32 @f(i32 %a, i32 %b, i32 %c) !dbg !3 {
entry:
  %small = icmp ult i32 %a, 9
  br i1 %small, label %then, label %done, !prof !5, !dbg !4
then:
  br label %done
done:
  %picked = phi i32 [ %b, %then ], [ %c, %entry ]
  ret i32 %picked
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "f.c", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocation(line: 7, scope: !3)
!5 = !{!"branch_weights", i32 3, i32 5}
