; SGPR base, 32-bit VGPR offset and immediate in one load; no 64-bit add.
; RUN: select --mcpu gfx900

define i32 @saddr_zext(ptr addrspace(1) inreg %p, i32 %i) {
  %z = zext i32 %i to i64
  %e = getelementptr i8, ptr addrspace(1) %p, i64 %z
  %q = getelementptr i8, ptr addrspace(1) %e, i64 -64
  %v = load i32, ptr addrspace(1) %q, align 4
  ret i32 %v
}
