define amdgpu_kernel void @k(ptr addrspace(1) %ina, ptr addrspace(1) %inb, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %pa = getelementptr inbounds i32, ptr addrspace(1) %ina, i32 %id
  %a = load i32, ptr addrspace(1) %pa
  %pb = getelementptr inbounds i32, ptr addrspace(1) %inb, i32 %id
  %b = load i32, ptr addrspace(1) %pb
  %x = sub i32 %a, %b
  %y = sub i32 %b, %a
  %r = xor i32 %x, %y
  %po = getelementptr inbounds i32, ptr addrspace(1) %out, i32 %id
  store i32 %r, ptr addrspace(1) %po
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()

