; vmcnt 0, the atomic (no glc, as the result is unused), vmcnt 0, L1 invalidate.
; RUN: finish --mcpu gfx900
; RUN: finish --mcpu gfx1010

define void @rmw_acq_rel_unused(ptr addrspace(1) %data, ptr addrspace(1) %p, i32 %x) {
  store i32 %x, ptr addrspace(1) %data, align 4
  %old = atomicrmw add ptr addrspace(1) %p, i32 %x syncscope("agent") acq_rel, align 4
  ret void
}
