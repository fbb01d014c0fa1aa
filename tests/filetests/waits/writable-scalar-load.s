; A global store does not overtake a scalar load of writable memory.
; RUN: waits --mcpu gfx900

b0:
  s_load_dword s0, s[4:5], 0 !reads-writable
  ds_write_b32 v0, v1
  global_store_dword v[8:9], v7, off
