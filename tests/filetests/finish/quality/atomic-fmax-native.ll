; A float maximum in LDS and a double maximum in device memory need no compare-and-swap loop.
; RUN: finish --mcpu gfx942
target triple = "amdgcn-amd-amdhsa"

@top = internal addrspace(3) global [4 x float] poison, align 4

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) %best) #0 {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %bin = and i32 %tid, 3
  %l = getelementptr inbounds float, ptr addrspace(3) @top, i32 %bin
  store float 0.0, ptr addrspace(3) %l
  fence syncscope("workgroup") acq_rel
  %x = uitofp i32 %tid to float
  %a = atomicrmw fmax ptr addrspace(3) %l, float %x syncscope("workgroup") monotonic, align 4
  fence syncscope("workgroup") acq_rel
  call void @llvm.amdgcn.s.barrier()
  %m = load float, ptr addrspace(3) %l
  %y = fpext float %x to double
  %g = getelementptr inbounds double, ptr addrspace(1) %best, i32 %bin
  %b = atomicrmw fmax ptr addrspace(1) %g, double %y syncscope("agent") monotonic, align 8, !amdgpu.no.fine.grained.memory !0
  %m.i = add i32 %tid, 0
  %m.p = getelementptr inbounds float, ptr addrspace(1) %out, i32 %m.i
  store float %m, ptr addrspace(1) %m.p
  ret void
}

!0 = !{}

attributes #0 = { nounwind "amdgpu-flat-work-group-size"="1,64" }
