; The masked index times 4 fits 32 bits: SGPR base plus VGPR offset, no 64-bit add.
; RUN: select --mcpu gfx900

define i32 @saddr_scaled_narrow(ptr addrspace(1) inreg %p, i32 %i) {
  %m = and i32 %i, 1023
  %z = zext i32 %m to i64
  %q = getelementptr inbounds i32, ptr addrspace(1) %p, i64 %z
  %v = load i32, ptr addrspace(1) %q, align 4
  ret i32 %v
}
