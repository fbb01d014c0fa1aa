; An unknown scope is refused by name, at its place.
; RUN: lower --mcpu gfx900

define void @f() {
  fence syncscope("planet") seq_cst
  ret void
}
