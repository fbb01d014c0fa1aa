; Scalar and flat loads return in any order, so only a count of 0 says anything.
; RUN: waits --mcpu gfx900

b0:
  s_load_dword s0, s[4:5], 0
  ds_write_b32 v0, v1
  s_mov_b32 s1, s0
  global_load_dword v0, v[8:9], off
  flat_store_dword v[8:9], v7
  v_mov_b32 v1, v0
