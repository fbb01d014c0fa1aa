define amdgpu_kernel void @k(ptr addrspace(1) %ina, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %pa = getelementptr inbounds float, ptr addrspace(1) %ina, i32 %id
  %a = load float, ptr addrspace(1) %pa
  %e = call float @llvm.exp2.f32(float %a)
  %i = bitcast float %e to i32
  %r = add i32 %i, 3
  %po = getelementptr inbounds i32, ptr addrspace(1) %out, i32 %id
  store i32 %r, ptr addrspace(1) %po
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()
declare float @llvm.exp2.f32(float)
