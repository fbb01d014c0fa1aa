; On RDNA 4, once the vector ALU has read a pair of SGPRs, writes of it are waited for.
; RUN: gfx10-hazards --mcpu gfx1201

b0:
  s_mov_b32 s4, 1
  v_mov_b32 v0, s4
  s_mov_b32 s5, 2
  v_mov_b32 v1, s5
  v_mov_b32 v2, ttmp9
  s_mov_b32 s1, 3
  v_mov_b32 v3, s1
