; The rows of a matrix share one multiplication.
; RUN: lower --mcpu gfx900

define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %width) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %r0 = add nsw i32 %lane, 0
  %n0 = mul nsw i32 %r0, %width
  %p0 = getelementptr i32, ptr addrspace(1) %p, i32 %n0
  store volatile i32 0, ptr addrspace(1) %p0
  %r1 = add nsw i32 %lane, 1
  %n1 = mul nsw i32 %r1, %width
  %p1 = getelementptr i32, ptr addrspace(1) %p, i32 %n1
  store volatile i32 0, ptr addrspace(1) %p1
  %r2 = add nsw i32 %lane, 2
  %n2 = mul nsw i32 %r2, %width
  %p2 = getelementptr i32, ptr addrspace(1) %p, i32 %n2
  store volatile i32 0, ptr addrspace(1) %p2
  %r3 = add nsw i32 %lane, 3
  %n3 = mul nsw i32 %r3, %width
  %p3 = getelementptr i32, ptr addrspace(1) %p, i32 %n3
  store volatile i32 0, ptr addrspace(1) %p3
  ret void
}
