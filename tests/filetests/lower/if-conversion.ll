; A short divergent arm becomes a select.
; RUN: lower --mcpu gfx900

define amdgpu_kernel void @k(ptr addrspace(1) %p) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %d = icmp eq i32 %lane, 0
  br i1 %d, label %arm, label %end
arm:
  %x = add i32 %lane, 5
  br label %end
end:
  %v = phi i32 [%x, %arm], [%lane, %entry]
  store i32 %v, ptr addrspace(1) %p
  ret void
}
