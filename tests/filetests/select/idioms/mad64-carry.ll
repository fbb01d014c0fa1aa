; The overflow of a 32x32+64 multiply-add is found with a comparison and counted in a third word.
; Better: v_mad_u64_u32 already writes that carry; feed it to v_addc and drop the 64-bit compare.
; RUN: select --mcpu gfx900
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %top, ptr addrspace(1) noalias %pa, ptr addrspace(1) noalias %pb, ptr addrspace(1) noalias %pc) #0 {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %lane = zext i32 %tid to i64
  %a.at = getelementptr inbounds i32, ptr addrspace(1) %pa, i64 %lane
  %a = load i32, ptr addrspace(1) %a.at, align 4
  %b.at = getelementptr inbounds i32, ptr addrspace(1) %pb, i64 %lane
  %b = load i32, ptr addrspace(1) %b.at, align 4
  %c.at = getelementptr inbounds i64, ptr addrspace(1) %pc, i64 %lane
  %c = load i64, ptr addrspace(1) %c.at, align 8
  %wa = zext i32 %a to i64
  %wb = zext i32 %b to i64
  %m = mul nuw i64 %wa, %wb
  %s = add i64 %m, %c
  %wrapped = icmp ult i64 %s, %c
  %one = zext i1 %wrapped to i32
  %t = add i32 %a, %one
  %out.at = getelementptr inbounds i64, ptr addrspace(1) %out, i64 %lane
  store i64 %s, ptr addrspace(1) %out.at, align 8
  %top.at = getelementptr inbounds i32, ptr addrspace(1) %top, i64 %lane
  store i32 %t, ptr addrspace(1) %top.at, align 4
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()

attributes #0 = { nounwind "amdgpu-flat-work-group-size"="1,64" }
