; RDNA reads an address from scattered registers, with no move.
; RUN: finish --mcpu gfx1010
; RUN: finish --mcpu gfx1030

define amdgpu_ps float @main(<8 x i32> inreg %image, <4 x i32> inreg %sampler, float %x, float %y, float %z) {
  %a = call float @llvm.amdgcn.image.sample.lz.3d.f32.f32(i32 1, float %x, float %y, float %z, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %b = call float @llvm.amdgcn.image.sample.lz.3d.f32.f32(i32 1, float %z, float %x, float %y, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %sum = fadd float %a, %b
  ret float %sum
}
