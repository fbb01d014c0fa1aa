; A load is waited for round a back edge: lgkmcnt(1).
; RUN: waits --mcpu gfx900

b0:
  s_nop 0
b1:
  v_add_u32 v1, v0, v1
  ds_read_b32 v0, v2
  ds_write_b32 v2, v1
  s_cbranch_scc0 b1
b2:
  s_endpgm
