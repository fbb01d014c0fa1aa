; DPP does not come straight after a return.
; RUN: hazards --mcpu gfx900

b0:
  s_swappc_b64 s[30:31], s[4:5] !call
b1:
  v_mov_b32_dpp v1, v0 row_shr:1
