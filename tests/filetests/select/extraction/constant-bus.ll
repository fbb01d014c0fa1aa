; gfx900 reads one scalar an instruction, and gfx1030 two.
; RUN: select --mcpu gfx900
; RUN: select --mcpu gfx1030

define float @f(float inreg %a, float inreg %b, float %c) {
  %r = call float @llvm.fma.f32(float %a, float %b, float %c)
  ret float %r
}
