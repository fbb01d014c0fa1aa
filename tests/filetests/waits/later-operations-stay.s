; A wait leaves later operations in flight: vmcnt(2). Where stores are counted apart they do not age the load:
; vmcnt(0).
; RUN: waits --mcpu gfx900
; RUN: waits --mcpu gfx1030

b0:
  global_load_dword v0, v[8:9], off
  global_store_dword v[8:9], v7, off
  global_store_dword v[8:9], v7, off
  v_mov_b32 v1, v0
