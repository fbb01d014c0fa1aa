; A trap needs a handler, and ends the wave without one. A debug trap goes on.
; RUN: finish --mcpu gfx900
; RUN: finish --mcpu gfx900 --mattr=-trap-handler

target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @trap() {
  call void @llvm.trap()
  unreachable
}

define amdgpu_kernel void @debugtrap(ptr addrspace(1) %p) {
  call void @llvm.debugtrap()
  store i32 1, ptr addrspace(1) %p
  ret void
}
