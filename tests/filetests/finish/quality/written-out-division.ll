; A correction of a quotient and its remainder, as Mesa writes it, needs no select and no inverted mask.
; RUN: finish --mcpu gfx1030

define <2 x i32> @corrected(i32 %quotient, i32 %rest, i32 %divisor) {
  %done = icmp ult i32 %rest, %divisor
  %more = xor i1 %done, true
  %one = zext i1 %more to i32
  %q = add i32 %quotient, %one
  %step = select i1 %done, i32 0, i32 %divisor
  %r = sub i32 %rest, %step
  %first = insertelement <2 x i32> poison, i32 %q, i32 0
  %both = insertelement <2 x i32> %first, i32 %r, i32 1
  ret <2 x i32> %both
}
