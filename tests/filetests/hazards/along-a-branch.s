; A hazard is followed along a branch: s_nop 3.
; RUN: hazards --mcpu gfx900

b0:
  v_readfirstlane_b32 s0, v0
  s_cbranch_scc0 b2
b1:
  s_nop 7
b2:
  global_load_dword v1, v2, s[0:1]
