; A uniform vector given to an "s" operand stays in SGPRs, with no v_readfirstlane_b32.
; RUN: finish --mcpu gfx900
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(<4 x i32> %v) {
  call void asm sideeffect "s_nop 0 ; $0", "s"(<4 x i32> %v)
  ret void
}
