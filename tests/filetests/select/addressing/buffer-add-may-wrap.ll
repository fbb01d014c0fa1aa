; With %i = -16 this reads byte 0. Keeping the add is safe; llc-22 folds the 16, which is right only if the
; hardware wraps before its range check (unconfirmed).
; RUN: select --mcpu gfx900

define i32 @buffer_add_may_wrap(ptr addrspace(8) inreg %r, i32 %i) {
  %j = add i32 %i, 16
  %v = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %r, i32 %j, i32 0, i32 0)
  ret i32 %v
}
