; The listing has a bare v_rcp_f32.
; The emulator does not show the harm.
define amdgpu_kernel void @k(ptr addrspace(1) %ina, ptr addrspace(1) %out) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %pa = getelementptr inbounds float, ptr addrspace(1) %ina, i32 %id
  %a = load float, ptr addrspace(1) %pa
  %r = fdiv float 1.0, %a
  %po = getelementptr inbounds float, ptr addrspace(1) %out, i32 %id
  store float %r, ptr addrspace(1) %po
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()

