; Base, SGPR offset and immediate in one scalar load.
; RUN: select --mcpu gfx900

define i32 @smem_sgpr_and_imm(ptr addrspace(4) inreg %p, i32 inreg %i) {
  %z = zext i32 %i to i64
  %e = getelementptr inbounds i8, ptr addrspace(4) %p, i64 %z
  %q = getelementptr inbounds i8, ptr addrspace(4) %e, i64 32
  %v = load i32, ptr addrspace(4) %q, align 4
  ret i32 %v
}
