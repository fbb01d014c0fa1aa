; Only gfx803 hands the queue to the trap handler, in s[0:1].
; RUN: finish --mcpu gfx803
; RUN: finish --mcpu gfx900

target triple = "amdgcn-amd-amdhsa"

define internal void @f() noinline {
  call void @llvm.trap()
  ret void
}

define amdgpu_kernel void @k() {
  call void @f()
  ret void
}
