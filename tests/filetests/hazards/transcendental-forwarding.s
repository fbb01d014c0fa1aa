; gfx942 waits for a transcendental result, which gfx90a forwards.
; RUN: hazards --mcpu gfx942
; RUN: hazards --mcpu gfx90a

b0:
  v_rcp_f32 v0, v1
  v_mov_b32 v1, v0
