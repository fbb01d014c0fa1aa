; The denormal mode does not change under an atomic.
; RUN: gfx10-hazards --mcpu gfx1010

b0:
  global_atomic_add v[0:1], v2, off
  s_denorm_mode 15
