; A load does not overwrite the data of a wide store at once.
; RUN: hazards --mcpu gfx900:xnack-

b0:
  global_store_dwordx4 v[8:9], v[0:3], off
  ds_read_b32 v0, v4
