; The data store has completed (vmcnt 0) before the flag store issues.
; RUN: finish --mcpu gfx900

define void @publish(ptr addrspace(1) %data, ptr addrspace(1) %flag, i32 %x) {
  store i32 %x, ptr addrspace(1) %data, align 4
  store atomic i32 1, ptr addrspace(1) %flag syncscope("agent") release, align 4
  ret void
}
