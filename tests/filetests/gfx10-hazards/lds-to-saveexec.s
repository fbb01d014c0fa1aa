; LDS reads exec as late as its other sources.
; RUN: gfx10-hazards --mcpu gfx1010

b0:
  ds_write_b32 v0, v1
  s_and_saveexec_b32 s1, vcc_lo
