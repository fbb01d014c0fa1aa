; Multiplications of full 32-bit values by 9 and by 10.
; Better: v_lshl_add_u32 (and one more addition for 10), which run at full rate where v_mul_lo_u32 does not.
; RUN: select --mcpu gfx900
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %px) #0 {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %lane = zext i32 %tid to i64
  %x.at = getelementptr inbounds i32, ptr addrspace(1) %px, i64 %lane
  %x = load i32, ptr addrspace(1) %x.at, align 4
  %a = mul i32 %x, 9
  %b = mul i32 %x, 10
  %out.at = getelementptr inbounds i32, ptr addrspace(1) %out, i64 %lane
  store i32 %a, ptr addrspace(1) %out.at, align 4
  %out.at1 = getelementptr inbounds i32, ptr addrspace(1) %out.at, i64 64
  store i32 %b, ptr addrspace(1) %out.at1, align 4
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()

attributes #0 = { nounwind "amdgpu-flat-work-group-size"="1,64" }
