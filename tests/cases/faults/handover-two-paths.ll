; Half the group writes a word and the other half reads it, on separate paths that meet at barriers.
; Each read follows a barrier, so it must see the latest value, and may not come from the scalar cache or move above the barrier.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) %box) #0 {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %w = lshr i32 %tid, 6
  %role = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %w)
  %makes = icmp ne i32 %role, 0
  br i1 %makes, label %producer, label %consumer
producer:
  store i32 11, ptr addrspace(1) %box
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  store i32 22, ptr addrspace(1) %box
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  br label %end
consumer:
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %a = load i32, ptr addrspace(1) %box
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %b = load i32, ptr addrspace(1) %box
  %a.i = add i32 %tid, 0
  %a.p = getelementptr inbounds i32, ptr addrspace(1) %out, i32 %a.i
  store i32 %a, ptr addrspace(1) %a.p
  %b.i = add i32 %tid, 64
  %b.p = getelementptr inbounds i32, ptr addrspace(1) %out, i32 %b.i
  store i32 %b, ptr addrspace(1) %b.p
  br label %end
end:
  ret void
}

attributes #0 = { nounwind "amdgpu-flat-work-group-size"="128,128" }
