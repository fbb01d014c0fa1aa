; An instruction does not pair with the one whose result it reads.
; RUN: dual-issue --mcpu gfx1201

b0:
  v_mul_f32 v8, v0, v2
  v_add_f32 v9, v1, v8
