; A branch over a jump becomes its opposite.
; RUN: jumps --mcpu gfx900

b0:
  s_nop 0
  s_branch b1
b1:
  s_nop 1
  s_cbranch_execz b3
  s_branch b2
b2:
  s_branch b1
b3:
b4:
  s_endpgm
