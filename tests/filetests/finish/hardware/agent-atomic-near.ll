; An atomic that is promised not to cross the bus is one instruction.
; RUN: finish --mcpu gfx900
target triple = "amdgcn-amd-amdhsa"

define i32 @mark(ptr addrspace(1) %flags, i32 %bits) {
  %old = atomicrmw or ptr addrspace(1) %flags, i32 %bits syncscope("agent") monotonic, !amdgpu.no.remote.memory !{}
  ret i32 %old
}
