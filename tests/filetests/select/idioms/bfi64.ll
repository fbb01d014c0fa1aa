; A 64-bit bitwise choice written as xor, and, xor.
; Better: two v_bfi_b32, one for each half.
; RUN: select --mcpu gfx900
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %pa, ptr addrspace(1) noalias %pb, ptr addrspace(1) noalias %pm) #0 {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %lane = zext i32 %tid to i64
  %a.at = getelementptr inbounds i64, ptr addrspace(1) %pa, i64 %lane
  %a = load i64, ptr addrspace(1) %a.at, align 8
  %b.at = getelementptr inbounds i64, ptr addrspace(1) %pb, i64 %lane
  %b = load i64, ptr addrspace(1) %b.at, align 8
  %m.at = getelementptr inbounds i64, ptr addrspace(1) %pm, i64 %lane
  %m = load i64, ptr addrspace(1) %m.at, align 8
  %diff = xor i64 %a, %b
  %pick = and i64 %diff, %m
  %r = xor i64 %pick, %a
  %out.at = getelementptr inbounds i64, ptr addrspace(1) %out, i64 %lane
  store i64 %r, ptr addrspace(1) %out.at, align 8
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()

attributes #0 = { nounwind "amdgpu-flat-work-group-size"="1,64" }
