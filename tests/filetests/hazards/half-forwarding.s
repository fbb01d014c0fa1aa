; gfx942 waits for half a register, which gfx90a forwards.
; RUN: hazards --mcpu gfx942
; RUN: hazards --mcpu gfx90a

b0:
  v_fma_mixhi_f16 v0, v1, v2, v3
  v_fma_f16 v0, v1, v2, v3
