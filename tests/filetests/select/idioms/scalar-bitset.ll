; One bit of a uniform word is set and another cleared, at positions known only at run time.
; Better: s_bitset1_b32 and s_bitset0_b32, with no shifted one and no masking of the position.
; RUN: select --mcpu gfx900
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, i32 %word, i32 %on, i32 %off) #0 {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %lane = zext i32 %tid to i64
  %i = and i32 %on, 31
  %j = and i32 %off, 31
  %set = shl nuw i32 1, %i
  %clear = shl nuw i32 1, %j
  %keep = xor i32 %clear, -1
  %with = or i32 %word, %set
  %r = and i32 %with, %keep
  %out.at = getelementptr inbounds i32, ptr addrspace(1) %out, i64 %lane
  store i32 %r, ptr addrspace(1) %out.at, align 4
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()

attributes #0 = { nounwind "amdgpu-flat-work-group-size"="1,64" }
