; The VGPR offset and the immediate (at most 4095) sum to %i + 5000. soffset stays 0, because sources disagree
; on whether the range check counts it.
; RUN: select --mcpu gfx900

define i32 @buffer_split(ptr addrspace(8) inreg %r, i32 %i) {
  %j = add nuw i32 %i, 5000
  %v = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %r, i32 %j, i32 0, i32 0)
  ret i32 %v
}
