; A uniform value that only the vector unit can make is not read back for a vector user.
; RUN: select --mcpu gfx900

define i32 @f(float inreg %a, i32 %c) {
  %p = fmul float %a, %a
  %w = bitcast float %p to i32
  %q = and i32 %w, 7
  %r = mul i32 %q, %c
  ret i32 %r
}
