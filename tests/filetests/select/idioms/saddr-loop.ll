; A uniform pointer advances each trip and every lane reads at a fixed offset from it.
; Better: keep the pointer in SGPRs and use global_load with saddr, so the loop has no 64-bit vector addition.
; RUN: select --mcpu gfx900
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %table, i32 %rows) #0 {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %lane = zext i32 %tid to i64
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %row = phi ptr addrspace(1) [ %table, %entry ], [ %row.next, %loop ]
  %acc = phi i32 [ 0, %entry ], [ %acc.next, %loop ]
  %p = getelementptr inbounds i32, ptr addrspace(1) %row, i64 %lane
  %v = load i32, ptr addrspace(1) %p, align 4
  %acc.next = add i32 %acc, %v
  %row.next = getelementptr inbounds i32, ptr addrspace(1) %row, i64 6
  %i.next = add nuw i32 %i, 1
  %more = icmp ult i32 %i.next, %rows
  br i1 %more, label %loop, label %done
done:
  %out.at = getelementptr inbounds i32, ptr addrspace(1) %out, i64 %lane
  store i32 %acc.next, ptr addrspace(1) %out.at, align 4
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()

attributes #0 = { nounwind "amdgpu-flat-work-group-size"="1,64" }
