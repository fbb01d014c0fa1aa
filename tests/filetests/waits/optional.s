; An optional wait keeps only the counters that are busy, and joins the next one.
; RUN: waits --mcpu gfx900

b0:
  global_load_dword v0, v[8:9], off
  s_waitcnt vmcnt(0) lgkmcnt(0) !optional
  s_barrier
  s_waitcnt vmcnt(0) !optional
  s_barrier
