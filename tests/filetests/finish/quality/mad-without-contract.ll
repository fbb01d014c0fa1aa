; With denormals flushed, v_mad_f32 rounds as the two operations do.
; RUN: finish --mcpu gfx900
target triple = "amdgcn-mesa-mesa3d"

define amdgpu_ps float @main(float %a, float %b, float %c) #0 {
  %product = fmul float %a, %b
  %sum = fadd float %product, %c
  ret float %sum
}

attributes #0 = { "denormal-fp-math"="ieee,ieee" "denormal-fp-math-f32"="preserve-sign,preserve-sign" }
