; An address space that has no instructions is refused by name, at its place.
; RUN: lower --mcpu gfx900

define void @f() {
  %v = load i32, ptr addrspace(8) null
  ret void
}
