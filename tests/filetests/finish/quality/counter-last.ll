; A counter that is stepped early, or tested before its step, needs no copy at the end of its loop.
; RUN: finish --mcpu gfx900
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(3) %out, i32 %last) {
entry:
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %j = phi i32 [ %x, %entry ], [ %further, %loop ]
  %further = add i32 %j, 64
  %next = add i32 %i, 1
  %at = getelementptr i32, ptr addrspace(3) %out, i32 %j
  store i32 %i, ptr addrspace(3) %at
  %done = icmp eq i32 %i, %last
  br i1 %done, label %end, label %loop
end:
  ret void
}
