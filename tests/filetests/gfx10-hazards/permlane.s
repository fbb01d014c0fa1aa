; v_permlane does not follow v_cmpx.
; RUN: gfx10-hazards --mcpu gfx1010

b0:
  v_cmpx_eq_u32 v0, v1
  v_permlane16_b32 v2, v3, s0, s1
