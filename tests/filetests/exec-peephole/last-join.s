; A kernel's last join does not restore exec, so nothing saves it, and the comparison writes it directly.
; RUN: exec-peephole --mcpu gfx900

b0:
  v_cmp_lt_u32 vcc, v0, v1
  s_and_saveexec_b64 s[0:1], vcc
  ds_write_b32 v0, v1
  s_mov_b64 exec, s[0:1]
  s_endpgm
