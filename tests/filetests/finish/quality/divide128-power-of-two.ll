; A signed 128-bit division by 2^32 is a bias and a shift, with no loop.
; RUN: finish --mcpu gfx900
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) noalias %o0, ptr addrspace(1) noalias %pa) #0 {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %a.at = getelementptr inbounds [2 x i64], ptr addrspace(1) %pa, i32 %tid
  %a = load i128, ptr addrspace(1) %a.at, align 8
  %r0 = sdiv i128 %a, 4294967296
  %o0.at = getelementptr inbounds [2 x i64], ptr addrspace(1) %o0, i32 %tid
  store i128 %r0, ptr addrspace(1) %o0.at, align 8
  ret void
}

attributes #0 = { nounwind "amdgpu-flat-work-group-size"="1,64" }
