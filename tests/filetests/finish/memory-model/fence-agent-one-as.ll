; vmcnt is 0, then L1 is invalidated; the LDS store need not be waited for.
; RUN: finish --mcpu gfx900

define i32 @fence_agent_one_as(ptr addrspace(1) %g, ptr addrspace(1) %h, ptr addrspace(3) %l, i32 %x) {
  store i32 %x, ptr addrspace(1) %g, align 4
  store i32 %x, ptr addrspace(3) %l, align 4
  fence syncscope("agent-one-as") acq_rel
  %v = load i32, ptr addrspace(1) %h, align 4
  ret i32 %v
}
