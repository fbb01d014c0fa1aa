; An intrinsic that no rule selects is refused by name.
; RUN: select --mcpu gfx900

define double @f(double %a) {
  %r = call double @llvm.sin.f64(double %a)
  ret double %r
}
