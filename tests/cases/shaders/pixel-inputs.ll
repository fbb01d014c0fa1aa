; Only the centre barycentrics are read, so SPI_PS_INPUT_ENA must be 2. One write to m0 serves
; every interpolation, and one channel is sampled.
target triple = "amdgcn-mesa-mesa3d"

define amdgpu_ps float @main(<8 x i32> inreg %image, <4 x i32> inreg %sampler, i32 inreg %mask, <2 x i32> %sample, <2 x float> %centre, <2 x i32> %centroid, <3 x i32> %pull, <2 x i32> %ls, <2 x i32> %lc, <2 x i32> %ld, float %stipple, float %px, float %py, float %pz, float %pw, i32 %face, i32 %ancillary, i32 %coverage, i32 %fixed) {
  %i = extractelement <2 x float> %centre, i32 0
  %j = extractelement <2 x float> %centre, i32 1
  %x1 = call float @llvm.amdgcn.interp.p1(float %i, i32 0, i32 0, i32 %mask)
  %x = call float @llvm.amdgcn.interp.p2(float %x1, float %j, i32 0, i32 0, i32 %mask)
  %y1 = call float @llvm.amdgcn.interp.p1(float %i, i32 1, i32 0, i32 %mask)
  %y = call float @llvm.amdgcn.interp.p2(float %y1, float %j, i32 1, i32 0, i32 %mask)
  %texel = call <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32(i32 15, float %x, float %y, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %red = extractelement <4 x float> %texel, i32 0
  ret float %red
}
