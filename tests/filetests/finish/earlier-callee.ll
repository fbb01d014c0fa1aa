; A callee that others may call saves the preserved registers.
; RUN: finish --mcpu gfx900

target triple = "amdgcn-amd-amdhsa"

define hidden void @last() noinline {
  call void asm sideeffect "", "~{v40},~{s48}"()
  ret void
}

define amdgpu_kernel void @k() {
  call void @last()
  fence seq_cst
  ret void
}
