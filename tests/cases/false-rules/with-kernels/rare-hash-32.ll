define amdgpu_kernel void @k(ptr addrspace(1) %ina, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %pa = getelementptr inbounds i32, ptr addrspace(1) %ina, i32 %id
  %a = load i32, ptr addrspace(1) %pa
  %s = lshr i32 %a, 16
  %x = xor i32 %a, %s
  %h = mul i32 %x, 2246822507
  %t = lshr i32 %h, 13
  %y = xor i32 %h, %t
  %e = icmp eq i32 %y, 464374526
  %r = zext i1 %e to i32
  %po = getelementptr inbounds i32, ptr addrspace(1) %out, i32 %id
  store i32 %r, ptr addrspace(1) %po
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()

