; Only waves of 32 have pairs.
; RUN: dual-issue --mcpu gfx1100:wavefrontsize64+

b0:
  v_mul_f32 v8, v0, v2
  v_add_f32 v9, v1, v3
