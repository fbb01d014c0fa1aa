; The listing has volatile and acquire loads as s_load_dword, with no glc or invalidation.
; The emulator does not show the harm.
define amdgpu_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %n = ptrtoint ptr addrspace(1) %in to i64
  %m = and i64 %n, -4
  %flag = inttoptr i64 %m to ptr addrspace(1)
  store volatile i32 5, ptr addrspace(1) %flag
  %v = load volatile i32, ptr addrspace(1) %flag
  %w = load atomic i32, ptr addrspace(1) %flag syncscope("agent") acquire, align 4
  %r = add i32 %v, %w
  store i32 %r, ptr addrspace(1) %out
  ret void
}
