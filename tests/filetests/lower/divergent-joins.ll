; Only the phis at the joins of a divergent branch are divergent.
; RUN: lower --mcpu gfx900

define amdgpu_kernel void @k(ptr addrspace(1) %p, i1 %u) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %d = icmp eq i32 %lane, 0
  br i1 %d, label %inner, label %end
inner:
  br i1 %u, label %side, label %join
side:
  store volatile i32 0, ptr addrspace(1) %p
  br label %join
join:
  %same = phi i32 [1, %inner], [2, %side]
  store volatile i32 %same, ptr addrspace(1) %p
  br label %end
end:
  %differs = phi i32 [3, %entry], [4, %join]
  store i32 %differs, ptr addrspace(1) %p
  ret void
}
