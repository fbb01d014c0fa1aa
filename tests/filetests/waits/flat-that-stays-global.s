; A flat access that is known to stay out of LDS completes in order.
; RUN: waits --mcpu gfx803

b0:
  flat_load_dword v0, v[8:9] !global
  flat_load_dword v2, v[8:9] !global
  flat_store_dword v[8:9], v7 !global
  v_mov_b32 v1, v0
