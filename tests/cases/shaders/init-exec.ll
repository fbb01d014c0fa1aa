; How RADV's vertex shaders begin on gfx1030 (NGG): every lane is turned on.
target triple = "amdgcn-mesa-mesa3d"

define amdgpu_gs void @main(i32 %id, ptr addrspace(1) %out) {
  call void @llvm.amdgcn.init.exec(i64 -1)
  store i32 %id, ptr addrspace(1) %out
  ret void
}
