; A load passes a store of an unrelated type.
; RUN: schedule --mcpu gfx900

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %source = getelementptr inbounds float, ptr addrspace(1) %in, i32 %lane
  %result = getelementptr inbounds float, ptr addrspace(1) %out, i32 %lane
  %from0 = getelementptr inbounds float, ptr addrspace(1) %source, i64 0
  %x0 = load float, ptr addrspace(1) %from0, !tbaa !4
  %y0 = fmul float %x0, %x0
  %to0 = getelementptr inbounds float, ptr addrspace(1) %result, i64 0
  store float %y0, ptr addrspace(1) %to0, !tbaa !5
  %from1 = getelementptr inbounds float, ptr addrspace(1) %source, i64 8
  %x1 = load float, ptr addrspace(1) %from1, !tbaa !4
  %y1 = fmul float %x1, %x1
  %to1 = getelementptr inbounds float, ptr addrspace(1) %result, i64 8
  store float %y1, ptr addrspace(1) %to1, !tbaa !5
  %from2 = getelementptr inbounds float, ptr addrspace(1) %source, i64 16
  %x2 = load float, ptr addrspace(1) %from2, !tbaa !4
  %y2 = fmul float %x2, %x2
  %to2 = getelementptr inbounds float, ptr addrspace(1) %result, i64 16
  store float %y2, ptr addrspace(1) %to2, !tbaa !5
  %from3 = getelementptr inbounds float, ptr addrspace(1) %source, i64 24
  %x3 = load float, ptr addrspace(1) %from3, !tbaa !4
  %y3 = fmul float %x3, %x3
  %to3 = getelementptr inbounds float, ptr addrspace(1) %result, i64 24
  store float %y3, ptr addrspace(1) %to3, !tbaa !5
  ret void
}

!0 = !{!"Simple C/C++ TBAA"}
!1 = !{!"omnipotent char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"float", !1, i64 0}
!4 = !{!2, !2, i64 0}
!5 = !{!3, !3, i64 0}
