; RDNA 4 counts loads, LDS and scalar loads apart.
; RUN: waits --mcpu gfx1201

b0:
  s_load_b32 s4, s[0:1], 0
  global_load_b32 v1, v0, s[2:3]
  ds_load_b32 v2, v0
  v_add_f32 v3, v1, v2
  v_add_f32 v3, s4, v3
