; The last load stays after the stores, though the first of them sinks to merge with the second.
; RUN: lower --mcpu gfx900

define amdgpu_kernel void @k(ptr addrspace(1) %all) noinline optnone {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr [4 x i32], ptr addrspace(1) %all, i32 %lane
  %p1 = getelementptr i32, ptr addrspace(1) %p, i32 1
  %p2 = getelementptr i32, ptr addrspace(1) %p, i32 2
  store i32 7, ptr addrspace(1) %p1
  %a = load i32, ptr addrspace(1) %p2
  store i32 %a, ptr addrspace(1) %p
  %b = load i32, ptr addrspace(1) %p1
  store i32 %b, ptr addrspace(1) %all
  ret void
}
