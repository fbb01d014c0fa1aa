; A vector of thirty-two 4-bit values is kept or zeroed as a whole.
; Better: four v_cndmask_b32 on the packed words, with no unpacking of nibbles.
; RUN: select --mcpu gfx900
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %px, ptr addrspace(1) noalias %keep) #0 {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %lane = zext i32 %tid to i64
  %x.at = getelementptr inbounds <32 x i4>, ptr addrspace(1) %px, i64 %lane
  %x = load <32 x i4>, ptr addrspace(1) %x.at, align 16
  %e.at = getelementptr inbounds i32, ptr addrspace(1) %keep, i64 %lane
  %e = load i32, ptr addrspace(1) %e.at, align 4
  %on = icmp ne i32 %e, 0
  %r = select i1 %on, <32 x i4> %x, <32 x i4> zeroinitializer
  %out.at = getelementptr inbounds <32 x i4>, ptr addrspace(1) %out, i64 %lane
  store <32 x i4> %r, ptr addrspace(1) %out.at, align 16
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()

attributes #0 = { nounwind "amdgpu-flat-work-group-size"="1,64" }
