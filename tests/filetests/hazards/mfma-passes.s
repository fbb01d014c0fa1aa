; An MFMA's result is read after its passes and three more: 11 wait states on gfx90a, and 7 on gfx942, where it
; takes half the passes.
; RUN: hazards --mcpu gfx90a
; RUN: hazards --mcpu gfx942

b0:
  v_mfma_f32_16x16x16f16 v[0:3], v[4:5], v[6:7], v[0:3]
  v_mov_b32 v8, v0
