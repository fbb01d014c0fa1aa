; lgkmcnt is 0 before the load; no vmcnt wait and no invalidate are needed.
; RUN: finish --mcpu gfx900
; RUN: finish --mcpu gfx90a
; RUN: finish --mcpu gfx942
; RUN: finish --mcpu gfx1030
; RUN: finish --mcpu gfx1010:cumode+

define i32 @fence_workgroup(ptr addrspace(1) %g, ptr addrspace(1) %h, ptr addrspace(3) %l, i32 %x) {
  store i32 %x, ptr addrspace(1) %g, align 4
  store i32 %x, ptr addrspace(3) %l, align 4
  fence syncscope("workgroup") acq_rel
  %v = load i32, ptr addrspace(1) %h, align 4
  ret i32 %v
}
