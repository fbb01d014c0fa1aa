; 0xffffc fits the scalar immediate, so no SGPR is needed for it (llc-22 uses one).
; RUN: select --mcpu gfx900

define i32 @smem_largest(ptr addrspace(4) inreg %p) {
  %q = getelementptr inbounds i8, ptr addrspace(4) %p, i64 1048572
  %v = load i32, ptr addrspace(4) %q, align 4
  ret i32 %v
}
