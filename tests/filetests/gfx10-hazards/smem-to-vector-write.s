; A vector instruction does not overwrite what a scalar load has yet to read.
; RUN: gfx10-hazards --mcpu gfx1010

b0:
  s_load_dword s2, s[0:1], 0
  v_readfirstlane_b32 s0, v0
