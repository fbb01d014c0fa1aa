; A jump to the end of the program ends it.
; RUN: jumps --mcpu gfx900

b0:
  s_cbranch_scc0 b2
b1:
  s_nop 1
  s_branch b3
b2:
  s_nop 2
b3:
  s_endpgm
