; Negation and absolute value cost nothing as modifiers.
; RUN: select --mcpu gfx900

define float @f(float %a, float %b) {
  %n = fneg float %a
  %m = call float @llvm.fabs.f32(float %b)
  %r = fmul float %n, %m
  ret float %r
}
