; v_cmpx does not overwrite exec before the scalar unit has read it, even after a lane has been read.
; RUN: gfx10-hazards --mcpu gfx1010

b0:
  s_mov_b32 s0, exec_lo
  v_readfirstlane_b32 s1, v0
  v_cmpx_eq_u32 v0, v1
