; 4 * zext(%i) needs 34 bits: it must not be computed by a 32-bit shift.
; RUN: select --mcpu gfx900

define i32 @saddr_scaled_wide(ptr addrspace(1) inreg %p, i32 %i) {
  %z = zext i32 %i to i64
  %q = getelementptr inbounds i32, ptr addrspace(1) %p, i64 %z
  %v = load i32, ptr addrspace(1) %q, align 4
  ret i32 %v
}
