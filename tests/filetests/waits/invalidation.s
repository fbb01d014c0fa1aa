; Loads return before a cache is invalidated.
; RUN: waits --mcpu gfx1030

b0:
  global_load_dword v0, v[8:9], off
  buffer_gl0_inv
