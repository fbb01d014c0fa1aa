; Loads that one condition guards, each with its own branch, share one branch and then one access.
; RUN: finish --mcpu gfx900
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %n) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr inbounds [2 x i32], ptr addrspace(1) %p, i32 %lane
  %inside = icmp ult i32 %lane, %n
  br i1 %inside, label %first, label %between
first:
  %x = load i32, ptr addrspace(1) %at
  br label %between
between:
  %a = phi i32 [ 1, %entry ], [ %x, %first ]
  br i1 %inside, label %second, label %end
second:
  %next = getelementptr inbounds i32, ptr addrspace(1) %at, i32 1
  %y = load i32, ptr addrspace(1) %next
  br label %end
end:
  %b = phi i32 [ %y, %second ], [ 2, %between ]
  %difference = sub i32 %a, %b
  store i32 %difference, ptr addrspace(1) %at
  ret void
}
