; The listing has a bare v_rcp_f64.
; The emulator does not show the harm.
define amdgpu_kernel void @k(ptr addrspace(1) %ina, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %pa = getelementptr inbounds double, ptr addrspace(1) %ina, i32 %id
  %a = load double, ptr addrspace(1) %pa
  %r = fdiv double 1.0, %a
  %po = getelementptr inbounds double, ptr addrspace(1) %out, i32 %id
  store double %r, ptr addrspace(1) %po
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()

