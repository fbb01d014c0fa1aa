; Each comparison of a bounds check narrows `exec` by itself, and no mask is joined.
; RUN: finish --mcpu gfx900
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %width, i32 %height, i32 %depth) {
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  %z = call i32 @llvm.amdgcn.workitem.id.z()
  %a = icmp slt i32 %x, %width
  %b = icmp slt i32 %y, %height
  %c = icmp slt i32 %z, %depth
  %both = and i1 %a, %b
  %all = and i1 %both, %c
  br i1 %all, label %inside, label %end
inside:
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %x
  store i32 %y, ptr addrspace(1) %at
  br label %end
end:
  ret void
}
