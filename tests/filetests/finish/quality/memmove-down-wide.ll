; An aligned move to a higher, overlapping address goes by whole vectors.
; RUN: finish --mcpu gfx900
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) %data) #0 {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %row = mul i32 %tid, 2064
  %from = getelementptr inbounds i8, ptr addrspace(1) %data, i32 %row
  %to = getelementptr inbounds i8, ptr addrspace(1) %from, i32 16
  call void @llvm.memmove.p1.p1.i64(ptr addrspace(1) align 16 %to, ptr addrspace(1) align 16 %from, i64 2048, i1 false)
  ret void
}

attributes #0 = { nounwind "amdgpu-flat-work-group-size"="1,64" }
