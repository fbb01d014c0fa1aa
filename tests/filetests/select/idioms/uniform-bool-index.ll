; A uniform comparison, widened to 64 bits, picks one of two table entries.
; Better: s_cselect and s_load, with no trip through v_cndmask and v_readfirstlane.
; RUN: select --mcpu gfx900
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %table, i32 %key) #0 {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %lane = zext i32 %tid to i64
  %low = icmp slt i32 %key, 10
  %index = zext i1 %low to i64
  %p = getelementptr inbounds i32, ptr addrspace(1) %table, i64 %index
  %v = load i32, ptr addrspace(1) %p, align 4
  %out.at = getelementptr inbounds i32, ptr addrspace(1) %out, i64 %lane
  store i32 %v, ptr addrspace(1) %out.at, align 4
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()

attributes #0 = { nounwind "amdgpu-flat-work-group-size"="1,64" }
