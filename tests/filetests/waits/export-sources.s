; An export keeps its sources until it is done.
; RUN: waits --mcpu gfx900

b0:
  exp param0 v0, v1, v2, v3
  v_mov_b32 v4, v0
  v_mov_b32 v1, 0
