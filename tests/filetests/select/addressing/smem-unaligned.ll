; A scalar load drops the two low address bits, so this 2-aligned load must not be a plain s_load_dword.
; RUN: select --mcpu gfx900

define i32 @smem_unaligned(ptr addrspace(4) inreg %p) {
  %q = getelementptr inbounds i8, ptr addrspace(4) %p, i64 2
  %v = load i32, ptr addrspace(4) %q, align 2
  ret i32 %v
}
