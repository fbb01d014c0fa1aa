; What a loop needs of the loads before it is waited for once, outside.
; RUN: waits --mcpu gfx900

b0:
  global_load_dword v0, v[8:9], off
b1:
  v_mul_f32 v1, v0, v1
  s_cbranch_scc0 b1
b2:
  s_endpgm
