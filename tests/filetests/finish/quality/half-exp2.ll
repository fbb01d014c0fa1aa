; One v_exp_f16.
; RUN: finish --mcpu gfx942
define amdgpu_kernel void @k(half* noalias %out, half* noalias %in) {
  %i = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr inbounds half, half* %in, i32 %i
  %x = load half, half* %p
  %y = call half @llvm.exp2.f16(half %x)
  %q = getelementptr inbounds half, half* %out, i32 %i
  store half %y, half* %q
  ret void
}
