; A half-precision fma takes all three inputs from the upper halves of packed registers.
; Better: op_sel on v_fma_f16 reads them in place, with no shifts.
; RUN: select --mcpu gfx900
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %pa, ptr addrspace(1) noalias %pb, ptr addrspace(1) noalias %pc) #0 {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %lane = zext i32 %tid to i64
  %a.at = getelementptr inbounds <2 x half>, ptr addrspace(1) %pa, i64 %lane
  %a = load <2 x half>, ptr addrspace(1) %a.at, align 4
  %b.at = getelementptr inbounds <2 x half>, ptr addrspace(1) %pb, i64 %lane
  %b = load <2 x half>, ptr addrspace(1) %b.at, align 4
  %c.at = getelementptr inbounds <2 x half>, ptr addrspace(1) %pc, i64 %lane
  %c = load <2 x half>, ptr addrspace(1) %c.at, align 4
  %a1 = extractelement <2 x half> %a, i32 1
  %b1 = extractelement <2 x half> %b, i32 1
  %c1 = extractelement <2 x half> %c, i32 1
  %hi = call half @llvm.fma.f16(half %a1, half %b1, half %c1)
  %a0 = extractelement <2 x half> %a, i32 0
  %b0 = extractelement <2 x half> %b, i32 0
  %c0 = extractelement <2 x half> %c, i32 0
  %t = call half @llvm.fma.f16(half %a0, half %b0, half %hi)
  %r = fmul half %t, %c0
  %out.at = getelementptr inbounds half, ptr addrspace(1) %out, i64 %lane
  store half %r, ptr addrspace(1) %out.at, align 2
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()
declare half @llvm.fma.f16(half, half, half)

attributes #0 = { nounwind "amdgpu-flat-work-group-size"="1,64" }
