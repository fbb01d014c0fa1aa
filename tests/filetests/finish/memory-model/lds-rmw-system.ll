; LDS atomics are never wider than the workgroup: at most lgkmcnt waits, and no invalidate.
; RUN: finish --mcpu gfx900

define i32 @lds_rmw_system(ptr addrspace(3) %p, i32 %x) {
  %v = atomicrmw add ptr addrspace(3) %p, i32 %x seq_cst, align 4
  ret i32 %v
}
