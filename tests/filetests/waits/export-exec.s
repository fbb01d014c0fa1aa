; An export keeps exec until it is done.
; RUN: waits --mcpu gfx900

b0:
  exp param0 v0, v1, v2, v3
  s_mov_b64 exec, s[0:1]
