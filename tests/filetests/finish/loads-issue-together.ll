; Independent loads issue together, and share one wait.
; RUN: finish --mcpu gfx900

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %source = getelementptr inbounds float, ptr addrspace(1) %in, i32 %lane
  %result = getelementptr inbounds float, ptr addrspace(1) %out, i32 %lane
  %from0 = getelementptr inbounds float, ptr addrspace(1) %source, i64 0
  %x0 = load float, ptr addrspace(1) %from0
  %y0 = fmul float %x0, %x0
  %to0 = getelementptr inbounds float, ptr addrspace(1) %result, i64 0
  store float %y0, ptr addrspace(1) %to0
  %from1 = getelementptr inbounds float, ptr addrspace(1) %source, i64 8
  %x1 = load float, ptr addrspace(1) %from1
  %y1 = fmul float %x1, %x1
  %to1 = getelementptr inbounds float, ptr addrspace(1) %result, i64 8
  store float %y1, ptr addrspace(1) %to1
  %from2 = getelementptr inbounds float, ptr addrspace(1) %source, i64 16
  %x2 = load float, ptr addrspace(1) %from2
  %y2 = fmul float %x2, %x2
  %to2 = getelementptr inbounds float, ptr addrspace(1) %result, i64 16
  store float %y2, ptr addrspace(1) %to2
  %from3 = getelementptr inbounds float, ptr addrspace(1) %source, i64 24
  %x3 = load float, ptr addrspace(1) %from3
  %y3 = fmul float %x3, %x3
  %to3 = getelementptr inbounds float, ptr addrspace(1) %result, i64 24
  store float %y3, ptr addrspace(1) %to3
  ret void
}
