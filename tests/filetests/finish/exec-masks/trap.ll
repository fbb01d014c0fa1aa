; A trap is branched over when no lane reaches it.
; RUN: finish --mcpu gfx900

define amdgpu_kernel void @k(ptr addrspace(1) %data, i32 %n) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %x = load i32, ptr addrspace(1) %at
  %c = icmp eq i32 %x, 0
  br i1 %c, label %then, label %end
then:
  call void @llvm.trap()
  br label %end
end:
  store i32 1, ptr addrspace(1) %at
  ret void
}
