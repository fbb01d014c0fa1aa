; Nothing is pending here, so gfx900 needs no further wait. On gfx90a and gfx942 vmcnt must be 0 between
; buffer_wbl2 and the store; llc-22 FAILS that.
; RUN: finish --mcpu gfx900

define void @release_after_writeback(ptr addrspace(1) %flag, i32 %x) {
  store atomic i32 %x, ptr addrspace(1) %flag release, align 4
  ret void
}
