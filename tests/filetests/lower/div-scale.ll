; A scaled division gives its value and its flag apart.
; RUN: lower --mcpu gfx900

define amdgpu_kernel void @k(ptr addrspace(1) %p, float %x, float %y) {
entry:
  %both = call {float, i1} @llvm.amdgcn.div.scale.f32(float %x, float %y, i1 false)
  store {float, i1} %both, ptr addrspace(1) %p
  ret void
}
