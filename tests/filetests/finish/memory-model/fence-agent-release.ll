; vmcnt and lgkmcnt are 0 after the stores; no invalidate.
; RUN: finish --mcpu gfx900
; RUN: finish --mcpu gfx90a
; RUN: finish --mcpu gfx942

define i32 @fence_agent_release(ptr addrspace(1) %g, ptr addrspace(1) %h, ptr addrspace(3) %l, i32 %x) {
  store i32 %x, ptr addrspace(1) %g, align 4
  store i32 %x, ptr addrspace(3) %l, align 4
  fence syncscope("agent") release
  %v = load i32, ptr addrspace(1) %h, align 4
  ret i32 %v
}
