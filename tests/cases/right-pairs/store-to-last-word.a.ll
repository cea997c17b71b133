; For %x = -1 the stores end at the last address, which no object reaches.
target triple = "amdgcn-amd-amdhsa"
define void @f(i32 %x, ptr addrspace(3) %m) {
  %last = getelementptr i32, ptr addrspace(3) null, i32 %x
  store i32 0, ptr addrspace(3) %last
  store i32 %x, ptr addrspace(3) %last
  ret void
}
