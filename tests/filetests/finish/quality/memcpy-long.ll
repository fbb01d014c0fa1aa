; A long copy has several loads in flight in each trip.
; RUN: finish --mcpu gfx900
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in) #0 {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %row = shl i32 %tid, 12
  %to = getelementptr inbounds i8, ptr addrspace(1) %out, i32 %row
  %from = getelementptr inbounds i8, ptr addrspace(1) %in, i32 %row
  call void @llvm.memcpy.p1.p1.i64(ptr addrspace(1) align 16 %to, ptr addrspace(1) align 16 %from, i64 4096, i1 false)
  ret void
}

attributes #0 = { nounwind "amdgpu-flat-work-group-size"="1,64" }
