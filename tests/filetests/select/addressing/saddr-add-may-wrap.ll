; %i + 16 may wrap at 2^32: the add stays a 32-bit add and the immediate is 0.
; RUN: select --mcpu gfx900

define i32 @saddr_add_may_wrap(ptr addrspace(1) inreg %p, i32 %i) {
  %j = add i32 %i, 16
  %z = zext i32 %j to i64
  %q = getelementptr i8, ptr addrspace(1) %p, i64 %z
  %v = load i32, ptr addrspace(1) %q, align 4
  ret i32 %v
}
