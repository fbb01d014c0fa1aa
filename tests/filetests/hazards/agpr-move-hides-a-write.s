; On gfx908 a move of an AGPR does not count between a result and the access that reads it.
; RUN: hazards --mcpu gfx908

b0:
  v_mov_b32 v0, 1
  v_accvgpr_read_b32 v1, a0
  ds_write_b32 v2, v0
