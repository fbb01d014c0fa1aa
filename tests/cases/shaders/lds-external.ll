; LDS declared as Mesa does. It must be a 256-byte SHN_AMDGPU_LDS symbol with ABS32_LO
; relocations, from which Mesa sizes the LDS.
target triple = "amdgcn-mesa-mesa3d"
@tile = external addrspace(3) global [64 x i32], align 65536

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
