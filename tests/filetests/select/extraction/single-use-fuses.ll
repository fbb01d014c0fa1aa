; A shift with one use goes into the sum.
; RUN: select --mcpu gfx900

define i32 @f(i32 %a, i32 %b) {
  %s = shl i32 %a, 3
  %r = add i32 %s, %b
  ret i32 %r
}
