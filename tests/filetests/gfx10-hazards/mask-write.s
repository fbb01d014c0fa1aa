; In a wave of 64, a write of a lane mask that was just read is waited for.
; RUN: gfx10-hazards --mcpu gfx1100:wavefrontsize64+

b0:
  v_cndmask_b32 v1, v0, v2, s[2:3]
  s_mov_b64 s[2:3], 0
  s_and_b64 s[4:5], s[2:3], s[6:7]
