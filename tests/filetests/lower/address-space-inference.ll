; A flat pointer of known provenance becomes one into its own space, with no aperture.
; RUN: lower --mcpu gfx900

define amdgpu_kernel void @k(ptr %p, ptr addrspace(3) %l, i64 %n) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %f = addrspacecast ptr addrspace(3) %l to ptr
  %e = getelementptr i32, ptr %f, i32 %lane
  %v = load i32, ptr %e
  store i32 %v, ptr %p
  %u = inttoptr i64 %n to ptr
  store i32 %v, ptr %u
  ret void
}
