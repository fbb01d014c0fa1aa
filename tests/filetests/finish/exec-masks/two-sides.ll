; Two sides and their join take one write of exec each.
; RUN: finish --mcpu gfx900

define amdgpu_kernel void @k(ptr addrspace(1) %data, i32 %n) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %x = load i32, ptr addrspace(1) %at
  %c = icmp ult i32 %x, %n
  br i1 %c, label %then, label %else
then:
  store volatile i32 1, ptr addrspace(1) %at
  br label %join
else:
  store volatile i16 2, ptr addrspace(1) %at
  br label %join
join:
  store volatile i8 3, ptr addrspace(1) %at
  ret void
}
