; A sample loads only the channel that is read through a cast, and a scaled byte is one instruction.
; RUN: finish --mcpu gfx900
target triple = "amdgcn-mesa-mesa3d"

@lds = external addrspace(3) global [1024 x i8], align 65536

define amdgpu_cs void @main(<8 x i32> inreg %image, <4 x i32> inreg %sampler, float %x, float %y) {
  %texel = call <4 x float> @llvm.amdgcn.image.sample.lz.2d(i32 15, float %x, float %y, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %words = bitcast <4 x float> %texel to <4 x i32>
  %green = extractelement <4 x i32> %words, i64 1
  %shifted = lshr i32 %green, 14
  %offset = and i32 %shifted, 1020
  %at = getelementptr i8, ptr addrspace(3) @lds, i32 %offset
  store i32 %green, ptr addrspace(3) %at
  ret void
}
