; gfx942 waits for an SGPR that a vector instruction wrote, which gfx90a forwards.
; RUN: hazards --mcpu gfx942
; RUN: hazards --mcpu gfx90a

b0:
  v_cmp_eq_u32 vcc, v0, v1
  v_cndmask_b32 v0, v1, v2, vcc
