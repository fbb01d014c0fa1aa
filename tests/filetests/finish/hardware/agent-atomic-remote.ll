; Every processor but gfx942: only add, exchange and compare-and-swap are atomic on fine-grained memory
; across PCI Express, at any scope. With neither !amdgpu.no.remote.memory nor
; !amdgpu.no.fine.grained.memory, this update must be a compare-and-swap loop.
; Source: llvm-project pull requests 96442, 122137 and 122138, and llc-22's output.
; RUN: finish --mcpu gfx900
; RUN: finish --mcpu gfx942
; RUN: finish --mcpu gfx1030
target triple = "amdgcn-amd-amdhsa"

define i32 @mark(ptr addrspace(1) %flags, i32 %bits) {
  %old = atomicrmw or ptr addrspace(1) %flags, i32 %bits syncscope("agent") monotonic
  ret i32 %old
}
