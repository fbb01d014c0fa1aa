; One hint serves two instructions, and names the kind of result that each waits for.
; RUN: delays --mcpu gfx1100

b0:
  v_rcp_f32 v1, v0
  v_mul_f32 v2, v1, v1
  v_mul_f32 v3, v0, v0
  v_add_f32 v4, v2, v0
