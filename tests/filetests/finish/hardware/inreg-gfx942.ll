; gfx942 has no scratch descriptor in s[0:3], so llc passes the first four inreg words there and the
; rest from s16 on. This function must read s0 if it is to link with llc's code.
; Source: llc-22's output.
; RUN: finish --mcpu gfx942
; RUN: finish --mcpu gfx90a
target triple = "amdgcn-amd-amdhsa"

define i32 @first(i32 inreg %word) {
  ret i32 %word
}
