; Dequantising to half takes v_fma_mixlo_f16 and v_fma_mixhi_f16.
; RUN: finish --mcpu gfx942
target triple = "amdgcn-amd-amdhsa"

define <2 x half> @f(half %scale, float %bias, float %q0, float %q1) #0 {
  %d = fpext half %scale to float
  %p0 = fmul contract float %d, %q0
  %p1 = fmul contract float %d, %q1
  %s0 = fadd contract float %p0, %bias
  %s1 = fadd contract float %p1, %bias
  %h0 = fptrunc float %s0 to half
  %h1 = fptrunc float %s1 to half
  %low = insertelement <2 x half> poison, half %h0, i64 0
  %both = insertelement <2 x half> %low, half %h1, i64 1
  ret <2 x half> %both
}

attributes #0 = { nounwind }
