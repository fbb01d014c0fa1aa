; The LDS write has completed (lgkmcnt 0) before s_barrier, and the read comes after it.
; RUN: finish --mcpu gfx900

@tile = internal addrspace(3) global [256 x i32] poison, align 4

define amdgpu_kernel void @reverse_through_lds(ptr addrspace(1) %out) "amdgpu-flat-work-group-size"="256,256" {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %mine = getelementptr inbounds i32, ptr addrspace(3) @tile, i32 %id
  store i32 %id, ptr addrspace(3) %mine, align 4
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %other = sub i32 255, %id
  %theirs = getelementptr inbounds i32, ptr addrspace(3) @tile, i32 %other
  %v = load i32, ptr addrspace(3) %theirs, align 4
  %z = zext i32 %id to i64
  %q = getelementptr inbounds i32, ptr addrspace(1) %out, i64 %z
  store i32 %v, ptr addrspace(1) %q, align 4
  ret void
}
