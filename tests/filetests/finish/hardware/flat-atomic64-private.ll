; Every processor: a 64-bit flat atomic does not work on an address in private memory. Unless
; !noalias.addrspace rules that out, the code must test the aperture and use a load and a store there.
; Here the slot must end up as 42.
; Source: llvm-project pull request 109407, and llc-22's output.
; RUN: finish --mcpu gfx900
target triple = "amdgcn-amd-amdhsa"

define void @bump(ptr %counter) noinline {
  %old = atomicrmw add ptr %counter, i64 1 syncscope("agent") monotonic
  ret void
}

define amdgpu_kernel void @own(ptr addrspace(1) %out) {
  %slot = alloca i64, addrspace(5)
  %flat = addrspacecast ptr addrspace(5) %slot to ptr
  store i64 41, ptr addrspace(5) %slot
  call void @bump(ptr %flat)
  %value = load i64, ptr addrspace(5) %slot
  store i64 %value, ptr addrspace(1) %out
  ret void
}
