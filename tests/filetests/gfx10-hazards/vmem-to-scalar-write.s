; A scalar instruction does not overwrite what vector memory has yet to read.
; RUN: gfx10-hazards --mcpu gfx1010

b0:
  global_load_dword v0, v1, s[0:1]
  s_mov_b32 s1, 0
