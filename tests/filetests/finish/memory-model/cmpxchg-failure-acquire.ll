; The failure ordering alone calls for vmcnt 0 and an L1 invalidate after the swap. The data pair is (new,
; expected).
; RUN: finish --mcpu gfx900

define i32 @cmpxchg_failure_acquire(ptr addrspace(1) %p, i32 %expected, i32 %new) {
  %pair = cmpxchg ptr addrspace(1) %p, i32 %expected, i32 %new syncscope("agent") monotonic acquire, align 4
  %v = extractvalue { i32, i1 } %pair, 0
  ret i32 %v
}
