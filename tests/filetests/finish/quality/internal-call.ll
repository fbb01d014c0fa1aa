; An internal function saves no register in which no caller has anything, so no scratch memory is used.
; RUN: finish --mcpu gfx942

target triple = "amdgcn-amd-amdhsa"

define internal fastcc void @copy(ptr addrspace(1) %to, ptr addrspace(1) %from) noinline norecurse nounwind {
  %all = load volatile <64 x i32>, ptr addrspace(1) %from
  store volatile <64 x i32> %all, ptr addrspace(1) %to
  ret void
}

define amdgpu_kernel void @twice(ptr addrspace(1) %to, ptr addrspace(1) %from) {
  call fastcc void @copy(ptr addrspace(1) %to, ptr addrspace(1) %from)
  call fastcc void @copy(ptr addrspace(1) %from, ptr addrspace(1) %to)
  ret void
}
