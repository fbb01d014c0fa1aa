; Inline assembly that sets its result to 5, and then to 7 unless it jumps over that. Every instruction of it must
; be kept, though the first move looks dead.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %v) {
  %x = call i32 asm sideeffect "s_mov_b32 $0, 5\0As_cmp_eq_u32 $1, 1\0As_cbranch_scc1 1\0As_mov_b32 $0, 7\0As_nop 0", "=&s,s,~{scc}"(i32 %v)
  store i32 %x, ptr addrspace(1) %out
  ret void
}
