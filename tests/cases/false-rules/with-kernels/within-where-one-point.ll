define amdgpu_kernel void @k(ptr addrspace(1) %ina, ptr addrspace(1) %inb, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %pa = getelementptr inbounds float, ptr addrspace(1) %ina, i32 %id
  %a = load float, ptr addrspace(1) %pa
  %pb = getelementptr inbounds float, ptr addrspace(1) %inb, i32 %id
  %b = load float, ptr addrspace(1) %pb
  %r = fdiv float %a, %b, !fpmath !0
  %po = getelementptr inbounds float, ptr addrspace(1) %out, i32 %id
  store float %r, ptr addrspace(1) %po
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()
!0 = !{float 2.5}
