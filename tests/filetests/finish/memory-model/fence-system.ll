; Same as agent acq_rel here; gfx90a and gfx942 also write back and invalidate L2.
; RUN: finish --mcpu gfx900
; RUN: finish --mcpu gfx803
; RUN: finish --mcpu gfx90a
; RUN: finish --mcpu gfx942
; RUN: finish --mcpu gfx1030

define i32 @fence_system(ptr addrspace(1) %g, ptr addrspace(1) %h, ptr addrspace(3) %l, i32 %x) {
  store i32 %x, ptr addrspace(1) %g, align 4
  store i32 %x, ptr addrspace(3) %l, align 4
  fence seq_cst
  %v = load i32, ptr addrspace(1) %h, align 4
  ret i32 %v
}
