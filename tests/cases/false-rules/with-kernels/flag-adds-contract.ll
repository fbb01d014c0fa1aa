define amdgpu_kernel void @k(ptr addrspace(1) %ina, ptr addrspace(1) %inb, ptr addrspace(1) %inc, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %pa = getelementptr inbounds float, ptr addrspace(1) %ina, i32 %id
  %a = load float, ptr addrspace(1) %pa
  %pb = getelementptr inbounds float, ptr addrspace(1) %inb, i32 %id
  %b = load float, ptr addrspace(1) %pb
  %pc = getelementptr inbounds float, ptr addrspace(1) %inc, i32 %id
  %c = load float, ptr addrspace(1) %pc
  %m = fmul float %a, %b
  %r = fadd float %m, %c
  %po = getelementptr inbounds float, ptr addrspace(1) %out, i32 %id
  store float %r, ptr addrspace(1) %po
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()

