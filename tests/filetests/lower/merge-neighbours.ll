; Neighbouring loads merge, unless a store lies between them.
; RUN: lower --mcpu gfx900

define amdgpu_kernel void @merged(ptr addrspace(1) %p, ptr addrspace(1) %q) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %a = getelementptr <2 x i32>, ptr addrspace(1) %q, i32 %lane
  %b = getelementptr i8, ptr addrspace(1) %a, i32 4
  %x = load i32, ptr addrspace(1) %a
  %y = load i32, ptr addrspace(1) %b
  %s = add i32 %x, %y
  store i32 %s, ptr addrspace(1) %p
  ret void
}

define amdgpu_kernel void @apart(ptr addrspace(1) %p, ptr addrspace(1) %q) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %a = getelementptr <2 x i32>, ptr addrspace(1) %q, i32 %lane
  %b = getelementptr i8, ptr addrspace(1) %a, i32 4
  %x = load i32, ptr addrspace(1) %a
  store i32 %x, ptr addrspace(1) %p
  %y = load i32, ptr addrspace(1) %b
  %s = add i32 %x, %y
  store i32 %s, ptr addrspace(1) %p
  ret void
}
