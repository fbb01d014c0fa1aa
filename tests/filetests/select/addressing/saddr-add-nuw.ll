; With nuw the 16 moves into the immediate and no add remains.
; RUN: select --mcpu gfx900

define i32 @saddr_add_nuw(ptr addrspace(1) inreg %p, i32 %i) {
  %j = add nuw i32 %i, 16
  %z = zext i32 %j to i64
  %q = getelementptr i8, ptr addrspace(1) %p, i64 %z
  %v = load i32, ptr addrspace(1) %q, align 4
  ret i32 %v
}
