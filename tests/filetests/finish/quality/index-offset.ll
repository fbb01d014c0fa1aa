; `p[i]`, `p[i + 64]` and `p[i + 128]`, where the sums cannot wrap, share one address.
; RUN: finish --mcpu gfx942
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) %p, ptr addrspace(1) %out, i32 %row) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %t = and i32 %lane, 63
  %base = shl i32 %row, 12
  %i0 = add i32 %base, %t
  %i1 = add i32 %i0, 64
  %i2 = add i32 %i0, 128
  %x0 = sext i32 %i0 to i64
  %x1 = sext i32 %i1 to i64
  %x2 = sext i32 %i2 to i64
  %p0 = getelementptr inbounds float, ptr addrspace(1) %p, i64 %x0
  %p1 = getelementptr inbounds float, ptr addrspace(1) %p, i64 %x1
  %p2 = getelementptr inbounds float, ptr addrspace(1) %p, i64 %x2
  %v0 = load float, ptr addrspace(1) %p0
  %v1 = load float, ptr addrspace(1) %p1
  %v2 = load float, ptr addrspace(1) %p2
  %s1 = fadd float %v0, %v1
  %s2 = fadd float %s1, %v2
  store float %s2, ptr addrspace(1) %out
  ret void
}
