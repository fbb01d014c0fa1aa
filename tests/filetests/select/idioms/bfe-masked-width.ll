; The low (n mod 32) bits of a value are kept, and the source reduces n itself.
; Better: v_bfe_u32 alone, since it reads only five bits of the width.
; RUN: select --mcpu gfx900
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %px, ptr addrspace(1) noalias %pn) #0 {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %lane = zext i32 %tid to i64
  %x.at = getelementptr inbounds i32, ptr addrspace(1) %px, i64 %lane
  %x = load i32, ptr addrspace(1) %x.at, align 4
  %n.at = getelementptr inbounds i32, ptr addrspace(1) %pn, i64 %lane
  %n = load i32, ptr addrspace(1) %n.at, align 4
  %w = and i32 %n, 31
  %bit = shl nuw i32 1, %w
  %ones = add i32 %bit, -1
  %r = and i32 %ones, %x
  %out.at = getelementptr inbounds i32, ptr addrspace(1) %out, i64 %lane
  store i32 %r, ptr addrspace(1) %out.at, align 4
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()

attributes #0 = { nounwind "amdgpu-flat-work-group-size"="1,64" }
