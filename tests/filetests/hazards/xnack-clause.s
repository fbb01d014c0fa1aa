; A run of loads is broken only where XNACK could not replay it.
; RUN: hazards --mcpu gfx900
; RUN: hazards --mcpu gfx900:xnack-

b0:
  global_load_dword v0, v[8:9], off
  global_load_dword v1, v[6:7], off
  global_load_dword v8, v[6:7], off
