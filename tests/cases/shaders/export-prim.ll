; RDNA's export target 20 is `prim`.
target triple = "amdgcn-mesa-mesa3d"

define amdgpu_gs void @main(i32 %primitive) {
  call void @llvm.amdgcn.exp.i32(i32 20, i32 1, i32 %primitive, i32 poison, i32 poison, i32 poison, i1 true, i1 false)
  ret void
}
