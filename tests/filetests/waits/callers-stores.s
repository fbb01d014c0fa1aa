; A called function starts with its caller's stores in flight, and has its callee's after a call.
; RUN: waits --mcpu gfx1030

.callable
b0:
  s_waitcnt_vscnt null, 0 !optional
  s_waitcnt_vscnt null, 0 !optional
  s_swappc_b64 s[30:31], s[4:5] !call
  s_waitcnt_vscnt null, 0 !optional
  s_setpc_b64 s[30:31] !return
