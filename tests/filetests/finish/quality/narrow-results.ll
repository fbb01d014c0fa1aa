; A literal rides in `v_fmaak_f32`, two halves are converted and joined by two instructions,
; two rounded bfloats are joined from their upper halves, and a shared product does not stop a fusion.
; RUN: finish --mcpu gfx942
target triple = "amdgcn-amd-amdhsa"

define float @polynomial(float %x, float %y) {
  %sum = call float @llvm.fma.f32(float %x, float %y, float 0x3FD5555560000000)
  ret float %sum
}

define <2 x half> @halves(<2 x float> %x) {
  %narrow = fptrunc <2 x float> %x to <2 x half>
  ret <2 x half> %narrow
}

define <2 x i16> @bfloats(<2 x float> %x, <2 x i32> %rounded) {
  %nan = fcmp uno <2 x float> %x, zeroinitializer
  %upper = lshr <2 x i32> %rounded, splat (i32 16)
  %narrow = trunc <2 x i32> %upper to <2 x i16>
  %result = select <2 x i1> %nan, <2 x i16> splat (i16 32767), <2 x i16> %narrow
  ret <2 x i16> %result
}

define <4 x float> @dequantise(<4 x float> %q, float %scale) {
  %one = insertelement <4 x float> poison, float %scale, i32 0
  %d = shufflevector <4 x float> %one, <4 x float> poison, <4 x i32> zeroinitializer
  %least = fmul contract <4 x float> %d, splat (float -8.0)
  %product = fmul contract <4 x float> %d, %q
  %sum = fadd contract <4 x float> %least, %product
  ret <4 x float> %sum
}
