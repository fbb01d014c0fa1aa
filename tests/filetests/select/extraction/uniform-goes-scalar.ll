; Uniform integer work is the scalar unit's, and its result is read in place.
; RUN: select --mcpu gfx900

define i32 @f(i32 inreg %a, i32 inreg %b, i32 %c) {
  %p = mul i32 %a, %b
  %q = xor i32 %p, %a
  %r = and i32 %q, %c
  ret i32 %r
}
