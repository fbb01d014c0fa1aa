; Volatile loads pass the cache and are waited for one by one. A nontemporal store gets its bits.
; RUN: finish --mcpu gfx900

define void @f(ptr addrspace(1) %p, ptr addrspace(1) %q) {
  %a = load volatile i32, ptr addrspace(1) %p
  %b = load volatile i16, ptr addrspace(1) %q
  store i32 %a, ptr addrspace(1) %q, !nontemporal !0
  ret void
}

!0 = !{i32 1}
