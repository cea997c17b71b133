; Each use of a flag that comes from `undef` may see another value, so it and its opposite may both be false.
declare void @emit(i32)

define void @f(i1 noundef %c) {
entry:
  call void @emit(i32 1)
  ret void
}
