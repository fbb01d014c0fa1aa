; Words that nothing reads are not loaded.
; RUN: lower --mcpu gfx900

define amdgpu_kernel void @k(ptr addrspace(1) %p) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %a = getelementptr <4 x i32>, ptr addrspace(1) %p, i32 %lane
  %v = load <4 x i32>, ptr addrspace(1) %a
  %x = extractelement <4 x i32> %v, i32 2
  store i32 %x, ptr addrspace(1) %p
  ret void
}
