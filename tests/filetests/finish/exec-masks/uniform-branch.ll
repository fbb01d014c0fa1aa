; A uniform branch leaves exec alone.
; RUN: finish --mcpu gfx900

define amdgpu_kernel void @k(ptr addrspace(1) %data, i32 %n) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %x = load i32, ptr addrspace(1) %at
  %c = icmp eq i32 %n, 7
  br i1 %c, label %then, label %end
then:
  store volatile i32 %x, ptr addrspace(1) %at
  br label %end
end:
  ret void
}
