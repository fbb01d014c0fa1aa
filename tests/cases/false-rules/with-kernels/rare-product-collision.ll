define amdgpu_kernel void @k(ptr addrspace(1) %ina, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %pa = getelementptr inbounds i32, ptr addrspace(1) %ina, i32 %id
  %a = load i32, ptr addrspace(1) %pa
  %w = zext i32 %a to i64
  %m = mul i64 %w, %w
  %h = lshr i64 %m, 32
  %t = trunc i64 %h to i32
  %s = add i32 %t, %a
  %e = icmp eq i32 %s, 4294967294
  %r = zext i1 %e to i32
  %po = getelementptr inbounds i32, ptr addrspace(1) %out, i32 %id
  store i32 %r, ptr addrspace(1) %po
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()

