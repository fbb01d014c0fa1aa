; A vector instruction between the two is remedy enough.
; RUN: gfx10-hazards --mcpu gfx1010

b0:
  global_load_dword v0, v1, s[0:1]
  v_mov_b32 v2, 0
  s_mov_b32 s1, 0
