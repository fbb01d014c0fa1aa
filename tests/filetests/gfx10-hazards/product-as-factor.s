; A matrix product is not the factor of the next instruction.
; RUN: gfx10-hazards --mcpu gfx1201

b0:
  v_wmma_f16_16x16x16_f16 v[8:11], v[0:3], v[4:7], v[8:11]
  v_wmma_f16_16x16x16_f16 v[12:15], v[8:11], v[4:7], v[12:15]
