; On gfx908 a sum stays in AGPRs from one MFMA to the next, and comes back when it is read.
; RUN: finish --mcpu gfx908

define <4 x float> @f(<4 x float> %c, float %a, float %b) {
  %x = call <4 x float> @llvm.amdgcn.mfma.f32.4x4x1f32(float %a, float %b, <4 x float> %c, i32 0, i32 0, i32 0)
  %y = call <4 x float> @llvm.amdgcn.mfma.f32.4x4x1f32(float %b, float %a, <4 x float> %x, i32 0, i32 0, i32 0)
  ret <4 x float> %y
}
