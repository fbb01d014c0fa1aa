; A misaligned atomic is refused by name, at its place.
; RUN: lower --mcpu gfx900

define void @f() {
  %v = load atomic i32, ptr null seq_cst, align 2
  ret void
}
