; A divergent callee is called in a waterfall loop, and a uniform one is not.
; RUN: lower --mcpu gfx900

define amdgpu_kernel void @uniform(ptr addrspace(1) %p) {
entry:
  %e = getelementptr ptr, ptr addrspace(1) %p, i32 0
  %f = load ptr, ptr addrspace(1) %e
  call void %f()
  ret void
}

define amdgpu_kernel void @divergent(ptr addrspace(1) %p) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %e = getelementptr ptr, ptr addrspace(1) %p, i32 %lane
  %f = load ptr, ptr addrspace(1) %e
  call void %f()
  ret void
}
