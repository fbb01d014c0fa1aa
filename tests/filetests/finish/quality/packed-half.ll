; Arithmetic on pairs of halves stays packed up to the sum of the two.
; RUN: finish --mcpu gfx900
target triple = "amdgcn-mesa-mesa3d"

define amdgpu_cs half @main(<8 x i32> inreg %image, <4 x i32> inreg %sampler, float %x, float %y) {
  %texels = call <4 x half> @llvm.amdgcn.image.gather4.2d.v4f16.f32(i32 1, float %x, float %y, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %a = shufflevector <4 x half> %texels, <4 x half> poison, <2 x i32> <i32 0, i32 1>
  %b = shufflevector <4 x half> %texels, <4 x half> poison, <2 x i32> <i32 2, i32 3>
  %c = fmul <2 x half> %a, %b
  %d = fadd <2 x half> %c, %a
  %e = fmul <2 x half> %d, %b
  %f = fadd <2 x half> %e, %c
  %low = extractelement <2 x half> %f, i32 0
  %high = extractelement <2 x half> %f, i32 1
  %sum = fadd half %low, %high
  ret half %sum
}
