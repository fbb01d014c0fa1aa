; A VOP3 instruction has room for a literal only from gfx1010 on.
; RUN: select --mcpu gfx900
; RUN: select --mcpu gfx1030

define i32 @f(i32 %a) {
  %r = mul i32 %a, 305419897
  ret i32 %r
}
