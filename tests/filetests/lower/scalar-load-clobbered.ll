; A uniform load is scalar until a store may have changed it, also round a back edge.
; RUN: lower --mcpu gfx900

define amdgpu_kernel void @may_alias(ptr addrspace(1) %p, ptr addrspace(1) %q) noinline optnone {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  store i32 %lane, ptr addrspace(1) %p
  %v = load i32, ptr addrspace(1) %q
  store i32 %v, ptr addrspace(1) %p
  ret void
}

define amdgpu_kernel void @apart(ptr addrspace(1) noalias %p, ptr addrspace(1) %q) noinline optnone {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  store i32 %lane, ptr addrspace(1) %p
  %v = load i32, ptr addrspace(1) %q
  store i32 %v, ptr addrspace(1) %p
  ret void
}

define amdgpu_kernel void @looped(ptr addrspace(1) %p, ptr addrspace(1) %q) noinline optnone {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  br label %loop
loop:
  %v = load i32, ptr addrspace(1) %q
  store i32 %lane, ptr addrspace(1) %p
  %more = icmp ne i32 %v, 0
  br i1 %more, label %loop, label %end
end:
  ret void
}
