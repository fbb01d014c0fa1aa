; An alloca goes to registers unless it is large or escapes.
; RUN: lower --mcpu gfx900

define amdgpu_kernel void @small(ptr addrspace(1) %p) noinline optnone {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %m = alloca [8 x i32], addrspace(5)
  store [8 x i32] zeroinitializer, ptr addrspace(5) %m
  %e = getelementptr i32, ptr addrspace(5) %m, i32 %lane
  store i32 1, ptr addrspace(5) %e
  %v = load i32, ptr addrspace(5) %m
  store i32 %v, ptr addrspace(1) %p
  ret void
}

define amdgpu_kernel void @large(ptr addrspace(1) %p) noinline optnone {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %m = alloca [64 x i32], addrspace(5)
  store [64 x i32] zeroinitializer, ptr addrspace(5) %m
  %e = getelementptr i32, ptr addrspace(5) %m, i32 %lane
  store i32 1, ptr addrspace(5) %e
  %v = load i32, ptr addrspace(5) %m
  store i32 %v, ptr addrspace(1) %p
  ret void
}

define amdgpu_kernel void @escapes(ptr addrspace(1) %p) noinline optnone {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %m = alloca [8 x i32], addrspace(5)
  store [8 x i32] zeroinitializer, ptr addrspace(5) %m
  %e = getelementptr i32, ptr addrspace(5) %m, i32 %lane
  store i32 1, ptr addrspace(5) %e
  store ptr addrspace(5) %m, ptr addrspace(1) %p
  %v = load i32, ptr addrspace(5) %m
  store i32 %v, ptr addrspace(1) %p
  ret void
}
