; A pair has one even and one odd result, and reads two banks. The last two share a bank.
; RUN: dual-issue --mcpu gfx1100

b0:
  v_mul_f32 v8, v0, v2
  v_add_f32 v9, v1, v3
  s_nop 0
  v_mul_f32 v10, v0, v2
  v_add_f32 v11, v4, v6
