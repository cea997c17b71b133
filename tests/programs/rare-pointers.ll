; Shapes that the hunt seldom or never makes, as a corpus for `eqflow check`. The test puts numbers in for COUNT.
target triple = "spirv-unknown-vulkan1.3-compute"

declare void @emit(i32)

define void @pointer_phi(i1 %p, i32 %x, ptr %m, ptr %n) {
entry:
  br i1 %p, label %left, label %done
left:
  call void @emit(i32 1)
  %slot = getelementptr i32, ptr %m, i32 COUNT
  br label %done
done:
  %to = phi ptr [ %slot, %left ], [ %n, %entry ]
  store i32 %x, ptr %to
  ret void
}

define i32 @pointer_select(i1 %p, ptr %m, ptr %n) {
  %array = select i1 %p, ptr %m, ptr %n
  %slot = getelementptr i32, ptr %array, i32 COUNT
  %value = load i32, ptr %slot
  ret i32 %value
}
