; A wait for stores stays only where one may be in flight.
; RUN: waits --mcpu gfx1030

b0:
  s_waitcnt_vscnt null, 0 !optional
  s_cbranch_scc0 b2
b1:
  global_store_dword v[8:9], v7, off
b2:
  s_waitcnt_vscnt null, 0 !optional
  s_waitcnt_vscnt null, 0 !optional
  s_endpgm
