; A vector instruction waits two states after a write of the bit that skips them, but not of other bits.
; RUN: hazards --mcpu gfx900

b0:
  s_setreg_imm32_b32 hwreg(HW_REG_MODE, 28, 1), 0
  v_mov_b32 v0, v1
  s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 4), 0
  v_mov_b32 v0, v1
