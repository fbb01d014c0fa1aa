; Dropping the lanes of a float comparison is the v_cmpx that a NaN passes.
; RUN: exec-peephole --mcpu gfx900

b0:
  v_cmp_lt_f32 vcc, v0, v1
  s_andn2_b64 exec, exec, vcc
  ds_write_b32 v0, v1
  s_endpgm
