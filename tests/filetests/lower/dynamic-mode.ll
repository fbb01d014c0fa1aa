; A float constant folds only where the mode cannot change it.
; RUN: lower --mcpu gfx900

define float @denormal() "denormal-fp-math"="dynamic" {
  %sum = fadd float 0x36A0000000000000, 0x36A0000000000000
  ret float %sum
}

define float @flushed() "denormal-fp-math"="preserve-sign" {
  %sum = fadd float 0x36A0000000000000, 0x36A0000000000000
  ret float %sum
}
