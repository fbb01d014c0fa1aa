; A product that two sums read is made once, since each fused form would repeat it.
; RUN: select --mcpu gfx900

define i32 @f(i32 %a, i32 %b, i32 %c) {
  %p = mul i32 %a, %b
  %x = add i32 %p, %c
  %y = sub i32 %p, %a
  %r = xor i32 %x, %y
  ret i32 %r
}
