; An empty endless loop stays.
; RUN: jumps --mcpu gfx900

b0:
  s_nop 0
b1:
  s_branch b2
b2:
  s_branch b1
