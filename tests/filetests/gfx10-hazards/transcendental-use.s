; On gfx1100 a transcendental result is waited for.
; RUN: gfx10-hazards --mcpu gfx1100

b0:
  v_rcp_f32 v1, v0
  v_mul_f32 v2, v1, v1
