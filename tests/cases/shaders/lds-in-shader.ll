; An LDS variable used by a compute shader: LDS_SIZE in COMPUTE_PGM_RSRC2 must be 1 (512 bytes).
target triple = "amdgcn-mesa-mesa3d"
@tile = internal addrspace(3) global [64 x i32] poison, align 4

define amdgpu_cs void @main(ptr addrspace(1) inreg %out, i32 %id) {
  %mine = getelementptr i32, ptr addrspace(3) @tile, i32 %id
  store i32 %id, ptr addrspace(3) %mine
  call void @llvm.amdgcn.s.barrier()
  %next = xor i32 %id, 1
  %other = getelementptr i32, ptr addrspace(3) @tile, i32 %next
  %value = load i32, ptr addrspace(3) %other
  %place = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %value, ptr addrspace(1) %place
  ret void
}
