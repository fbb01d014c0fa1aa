; A 64-bit value is added into a 96-bit accumulator, with the carry written as an unsigned comparison.
; Better: one chain v_add_co, v_addc, v_addc and no v_cmp_lt_u64.
; RUN: select --mcpu gfx900
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %top, ptr addrspace(1) noalias %pa, ptr addrspace(1) noalias %pb, ptr addrspace(1) noalias %ph) #0 {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %lane = zext i32 %tid to i64
  %a.at = getelementptr inbounds i64, ptr addrspace(1) %pa, i64 %lane
  %a = load i64, ptr addrspace(1) %a.at, align 8
  %b.at = getelementptr inbounds i64, ptr addrspace(1) %pb, i64 %lane
  %b = load i64, ptr addrspace(1) %b.at, align 8
  %h.at = getelementptr inbounds i32, ptr addrspace(1) %ph, i64 %lane
  %h = load i32, ptr addrspace(1) %h.at, align 4
  %s = add i64 %a, %b
  %wrapped = icmp ult i64 %s, %a
  %one = zext i1 %wrapped to i32
  %t = add i32 %h, %one
  %out.at = getelementptr inbounds i64, ptr addrspace(1) %out, i64 %lane
  store i64 %s, ptr addrspace(1) %out.at, align 8
  %top.at = getelementptr inbounds i32, ptr addrspace(1) %top, i64 %lane
  store i32 %t, ptr addrspace(1) %top.at, align 4
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()

attributes #0 = { nounwind "amdgpu-flat-work-group-size"="1,64" }
