; Under mesa3d, s[0:1] hold the implicit buffer pointer and a shader's arguments start at s2.
target triple = "amdgcn-mesa-mesa3d"

define amdgpu_cs void @main(i32 inreg %value, ptr addrspace(1) %out) {
  store i32 %value, ptr addrspace(1) %out
  ret void
}
