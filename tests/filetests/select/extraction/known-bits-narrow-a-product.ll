; Factors that are known to fit 24 bits take the full-rate multiplier.
; RUN: select --mcpu gfx900

define i32 @f(i32 %a, i32 %b) {
  %x = lshr i32 %a, 8
  %y = lshr i32 %b, 9
  %r = mul i32 %x, %y
  ret i32 %r
}
