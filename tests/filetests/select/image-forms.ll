; RUN: select --mcpu gfx1030
; The rules choose each access's form and the layout of its address, by cost.

define amdgpu_ps float @level_zero_and_one_channel(<8 x i32> inreg %image, <4 x i32> inreg %sampler, float %x, float %y) {
  %texel = call <4 x float> @llvm.amdgcn.image.sample.l.2d.v4f32.f32(i32 15, float %x, float %y, float -0.0, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %blue = extractelement <4 x float> %texel, i32 2
  ret float %blue
}

define amdgpu_ps <4 x float> @level_zero_in_halves(<8 x i32> inreg %image, <4 x i32> inreg %sampler, float %depth, half %x, half %y) {
  %texel = call <4 x float> @llvm.amdgcn.image.sample.c.l.2d.v4f32.f16(i32 15, float %depth, half %x, half %y, half 0.0, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  ret <4 x float> %texel
}

define amdgpu_ps <4 x float> @first_mip(<8 x i32> inreg %image, i32 %x, i32 %y) {
  %texel = call <4 x float> @llvm.amdgcn.image.load.mip.2d.v4f32.i32(i32 15, i32 %x, i32 %y, i32 0, <8 x i32> %image, i32 0, i32 0)
  ret <4 x float> %texel
}

define amdgpu_ps <4 x float> @a16_and_g16(<8 x i32> inreg %image, <4 x i32> inreg %sampler, half %a, half %b, half %c, half %d, half %x, half %y) {
  %texel = call <4 x float> @llvm.amdgcn.image.sample.d.2d.v4f32.f16.f16(i32 15, half %a, half %b, half %c, half %d, half %x, half %y, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  ret <4 x float> %texel
}

; These are exactly halves, but to pack them would take an instruction more.
define amdgpu_ps <4 x float> @packing_costs_more(<8 x i32> inreg %image, <4 x i32> inreg %sampler, i32 %i, i32 %j) {
  %column = and i32 %i, 255
  %row = and i32 %j, 255
  %x = uitofp i32 %column to float
  %y = uitofp i32 %row to float
  %texel = call <4 x float> @llvm.amdgcn.image.sample.lz.2d.v4f32.f32(i32 15, float %x, float %y, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  ret <4 x float> %texel
}
