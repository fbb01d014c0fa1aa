; Loads and stores form separate clauses, and a lone instruction forms none.
; RUN: clauses --mcpu gfx1100

b0:
  global_load_b32 v1, v0, s[0:1]
  global_load_b32 v2, v0, s[2:3]
  global_store_b32 v0, v3, s[4:5]
  global_store_b32 v0, v4, s[6:7]
  s_load_b32 s8, s[0:1], 0
