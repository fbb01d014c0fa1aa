; The listing has one atomic load as two loads.
; The emulator does not show the harm.
define amdgpu_kernel void @k(ptr addrspace(1) %ina, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %pa = getelementptr inbounds i64, ptr addrspace(1) %ina, i32 %id
  %a = load i64, ptr addrspace(1) %pa
  %r = load atomic i64, ptr addrspace(1) %pa syncscope("agent") acquire, align 8
  %po = getelementptr inbounds i64, ptr addrspace(1) %out, i32 %id
  store i64 %r, ptr addrspace(1) %po
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()

