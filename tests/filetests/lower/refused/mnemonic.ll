; An unknown instruction is refused by name, at its place.
; RUN: lower --mcpu gfx900

define void @f() {
  call void asm "v_nothing", ""()
  ret void
}
