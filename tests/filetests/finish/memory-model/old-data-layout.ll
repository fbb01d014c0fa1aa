; A fence's ordering and scope are not pointers: the code must not depend on the triple's
; environment or on the width of address space 0. Here that width is 32 bits, as it once was.
; The store has completed and L1 is invalidated before the load. [llc-22: 10 instructions]
; RUN: finish --mcpu gfx900
; RUN: finish --mcpu gfx900 -O0
target datalayout = "e-p:32:32-p1:64:64-p3:32:32-i64:64-n32:64"
target triple = "amdgcn-amd-amdhsa-opencl"

define amdgpu_kernel void @hand_over(ptr addrspace(1) %flag, ptr addrspace(1) %data) {
  store i32 1, ptr addrspace(1) %flag
  fence seq_cst
  %v = load volatile i32, ptr addrspace(1) %data
  ret void
}
