; Eight half-precision differences per lane.
; Better: four v_pk_add_f16 with neg_lo and neg_hi, in place of eight single subtractions and repacking.
; RUN: select --mcpu gfx900
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %pa, ptr addrspace(1) noalias %pb) #0 {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %lane = zext i32 %tid to i64
  %a.at = getelementptr inbounds <8 x half>, ptr addrspace(1) %pa, i64 %lane
  %a = load <8 x half>, ptr addrspace(1) %a.at, align 16
  %b.at = getelementptr inbounds <8 x half>, ptr addrspace(1) %pb, i64 %lane
  %b = load <8 x half>, ptr addrspace(1) %b.at, align 16
  %r = fsub <8 x half> %a, %b
  %out.at = getelementptr inbounds <8 x half>, ptr addrspace(1) %out, i64 %lane
  store <8 x half> %r, ptr addrspace(1) %out.at, align 16
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()

attributes #0 = { nounwind "amdgpu-flat-work-group-size"="1,64" }
