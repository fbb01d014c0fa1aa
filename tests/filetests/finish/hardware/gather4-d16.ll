; gfx900 to gfx908: the hardware takes a 16-bit gather to write four VGPRs, though it fills two. All four
; must lie within the wave's registers.
; Source: LLVM's feature image-gather4-d16-bug, and llc-22's output, which reserves four.
; RUN: finish --mcpu gfx900
target triple = "amdgcn-amd-amdpal"

define amdgpu_ps <2 x float> @gather(<8 x i32> inreg %image, <4 x i32> inreg %sampler, <2 x float> %bias, float %s, float %t) {
  %texels = call <4 x half> @llvm.amdgcn.image.gather4.lz.2d.v4f16.f32(i32 1, float %s, float %t, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %words = bitcast <4 x half> %texels to <2 x float>
  %sum = fadd <2 x float> %words, %bias
  ret <2 x float> %sum
}
