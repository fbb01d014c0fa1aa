; A divergent loop narrows exec with v_cmpx, and collects no mask.
; RUN: finish --mcpu gfx900

define amdgpu_kernel void @k(ptr addrspace(1) %data, i32 %n) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %x = load i32, ptr addrspace(1) %at
  br label %loop
loop:
  %v = phi i32 [%x, %entry], [%next, %loop]
  %next = lshr i32 %v, 1
  %c = icmp ugt i32 %next, %n
  br i1 %c, label %loop, label %end
end:
  store i32 %next, ptr addrspace(1) %at
  ret void
}
