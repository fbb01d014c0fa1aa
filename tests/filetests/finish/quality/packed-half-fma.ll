; One v_pk_fma_f16.
; RUN: finish --mcpu gfx942
target triple = "amdgcn-amd-amdhsa"

define <2 x half> @f(<2 x half> %a, <2 x half> %b, <2 x half> %c) {
  %product = fmul contract <2 x half> %a, %b
  %sum = fadd contract <2 x half> %c, %product
  ret <2 x half> %sum
}
