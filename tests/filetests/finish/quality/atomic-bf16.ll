; A sum of bfloats in memory is one packed atomic.
; RUN: finish --mcpu gfx942
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %p, <2 x bfloat> %v) {
  %i = call i32 @llvm.amdgcn.workitem.id.x()
  %q = getelementptr i32, ptr addrspace(1) %p, i32 %i
  %r = atomicrmw fadd ptr addrspace(1) %q, <2 x bfloat> %v syncscope("agent") monotonic, align 4
  ret void
}
