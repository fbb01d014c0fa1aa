; A wide flat atomic that is promised not to reach private memory needs no test of its address.
; RUN: finish --mcpu gfx900
target triple = "amdgcn-amd-amdhsa"

define void @bump(ptr %counter) noinline {
  %old = atomicrmw add ptr %counter, i64 1 syncscope("agent") monotonic, !noalias.addrspace !{i32 5, i32 6}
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
