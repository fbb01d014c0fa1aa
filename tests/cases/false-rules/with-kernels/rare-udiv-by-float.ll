define amdgpu_kernel void @k(ptr addrspace(1) %ina, ptr addrspace(1) %inb, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %pa = getelementptr inbounds i16, ptr addrspace(1) %ina, i32 %id
  %a = load i16, ptr addrspace(1) %pa
  %pb = getelementptr inbounds i16, ptr addrspace(1) %inb, i32 %id
  %b = load i16, ptr addrspace(1) %pb
  %r = udiv i16 %a, %b
  %po = getelementptr inbounds i16, ptr addrspace(1) %out, i32 %id
  store i16 %r, ptr addrspace(1) %po
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()

