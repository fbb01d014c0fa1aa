; More than a branch lies between LDS and vector memory.
; RUN: gfx10-hazards --mcpu gfx1010

b0:
  ds_write_b32 v0, v1
  s_branch b1
b1:
  global_load_dword v0, v1, s[0:1]
