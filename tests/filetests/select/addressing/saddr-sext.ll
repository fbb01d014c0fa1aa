; The VGPR offset is unsigned, so a sign-extended index must not be used as one.
; RUN: select --mcpu gfx900

define i32 @saddr_sext(ptr addrspace(1) inreg %p, i32 %i) {
  %z = sext i32 %i to i64
  %q = getelementptr i8, ptr addrspace(1) %p, i64 %z
  %v = load i32, ptr addrspace(1) %q, align 4
  ret i32 %v
}
