; An unknown constraint is refused by name, at its place.
; RUN: lower --mcpu gfx900

define void @f() {
  call void asm "", "q"(i32 0)
  ret void
}
