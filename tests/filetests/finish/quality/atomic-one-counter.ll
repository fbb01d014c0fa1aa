; Every lane adds 1 to one counter: the wave counts its lanes, and issues one atomic.
; RUN: finish --mcpu gfx900
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out) #0 {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %old = atomicrmw add ptr addrspace(1) %out, i32 1 syncscope("agent") monotonic, align 4
  ret void
}

attributes #0 = { nounwind "amdgpu-flat-work-group-size"="1,64" }
