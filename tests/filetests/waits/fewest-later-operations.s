; The path with the fewest later operations decides: vmcnt(1).
; RUN: waits --mcpu gfx900

b0:
  global_load_dword v0, v[8:9], off
  global_store_dword v[8:9], v7, off
  s_cbranch_scc0 b2
b1:
  global_store_dword v[8:9], v7, off
b2:
  v_mov_b32 v1, v0
