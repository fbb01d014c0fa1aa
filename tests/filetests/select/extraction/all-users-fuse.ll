; Where every user of a shift can take it for nothing, they all do, and the shift goes.
; RUN: select --mcpu gfx900

define i32 @f(i32 %a, i32 %b, i32 %c) {
  %s = shl i32 %a, 2
  %x = add i32 %s, %b
  %y = or i32 %s, %c
  %r = mul i32 %x, %y
  ret i32 %r
}
