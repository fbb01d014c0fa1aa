; glc and no invalidate. The address is uniform, but a scalar load would be wrong.
; RUN: finish --mcpu gfx900

define i32 @load_monotonic_uniform(ptr addrspace(1) inreg %p) {
  %v = load atomic i32, ptr addrspace(1) %p syncscope("agent") monotonic, align 4
  ret i32 %v
}
