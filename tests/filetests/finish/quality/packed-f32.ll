; One v_pk_fma_f32.
; RUN: finish --mcpu gfx942
target triple = "amdgcn-amd-amdhsa"

define <2 x float> @f(<2 x float> %a, <2 x float> %b, <2 x float> %c) {
  %product = fmul contract <2 x float> %a, %b
  %sum = fadd contract <2 x float> %c, %product
  ret <2 x float> %sum
}
