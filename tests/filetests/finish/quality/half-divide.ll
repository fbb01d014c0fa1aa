; A half division that may be approximate takes v_rcp_f16.
; RUN: finish --mcpu gfx942
define amdgpu_kernel void @k(half* noalias %out, half* noalias %a, half* noalias %b) {
  %i = call i32 @llvm.amdgcn.workitem.id.x()
  %pa = getelementptr inbounds half, half* %a, i32 %i
  %pb = getelementptr inbounds half, half* %b, i32 %i
  %x = load half, half* %pa
  %y = load half, half* %pb
  %q = fdiv nsz arcp contract afn half %x, %y
  %po = getelementptr inbounds half, half* %out, i32 %i
  store half %q, half* %po
  ret void
}
