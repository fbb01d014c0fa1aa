; An age beyond the counter still waits: lgkmcnt(14).
; RUN: waits --mcpu gfx900

b0:
  ds_read_b32 v0, v2
  ds_write_b32 v2, v1
  ds_write_b32 v2, v1
  ds_write_b32 v2, v1
  ds_write_b32 v2, v1
  ds_write_b32 v2, v1
  ds_write_b32 v2, v1
  ds_write_b32 v2, v1
  ds_write_b32 v2, v1
  ds_write_b32 v2, v1
  ds_write_b32 v2, v1
  ds_write_b32 v2, v1
  ds_write_b32 v2, v1
  ds_write_b32 v2, v1
  ds_write_b32 v2, v1
  ds_write_b32 v2, v1
  ds_write_b32 v2, v1
  ds_write_b32 v2, v1
  ds_write_b32 v2, v1
  ds_write_b32 v2, v1
  ds_write_b32 v2, v1
  v_mov_b32 v1, v0
