define amdgpu_kernel void @k(ptr addrspace(1) %ina, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %pa = getelementptr inbounds double, ptr addrspace(1) %ina, i32 %id
  %a = load double, ptr addrspace(1) %pa
  %r = fptrunc double %a to half
  %po = getelementptr inbounds half, ptr addrspace(1) %out, i32 %id
  store half %r, ptr addrspace(1) %po
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()

