; Overwriting a result waits for it, unless the writer returns later.
; RUN: waits --mcpu gfx900

b0:
  global_load_dword v0, v[8:9], off
  global_load_dword v0, v[6:7], off
  ds_read_b32 v0, v1
  v_mov_b32 v0, 1
