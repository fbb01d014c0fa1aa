; An update with zero that changes nothing is a sum, with no loop. One that clears the word needs the loop.
; RUN: finish --mcpu gfx900

define i32 @reads(ptr addrspace(1) %p) {
  %old = atomicrmw or ptr addrspace(1) %p, i32 0 syncscope("agent") monotonic, align 4
  ret i32 %old
}

define i32 @clears(ptr addrspace(1) %p) {
  %old = atomicrmw and ptr addrspace(1) %p, i32 0 syncscope("agent") monotonic, align 4
  ret i32 %old
}
