; An invalidation counts as vector memory there.
; RUN: gfx10-hazards --mcpu gfx1010

b0:
  buffer_gl0_inv
  s_branch b1
b1:
  ds_write_b32 v0, v1
