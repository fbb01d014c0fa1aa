define amdgpu_kernel void @k(ptr addrspace(1) %ina, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %pa = getelementptr inbounds i32, ptr addrspace(1) %ina, i32 %id
  %a = load i32, ptr addrspace(1) %pa
  %q = getelementptr inbounds i32, ptr addrspace(3) @lds, i32 %id
  store i32 %a, ptr addrspace(3) %q
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %at = trunc i32 %a to i8
  %i = zext i8 %at to i32
  %q0 = getelementptr inbounds i32, ptr addrspace(3) @lds, i32 %i
  %q1 = getelementptr inbounds i32, ptr addrspace(3) %q0, i32 1
  %x = load i32, ptr addrspace(3) %q0
  %y = load i32, ptr addrspace(3) %q1
  %r = add i32 %x, %y
  %po = getelementptr inbounds i32, ptr addrspace(1) %out, i32 %id
  store i32 %r, ptr addrspace(1) %po
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()
declare void @llvm.amdgcn.s.barrier()
@lds = internal addrspace(3) global [260 x i32] poison, align 16
