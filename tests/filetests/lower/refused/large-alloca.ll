; An alloca past the limit is refused by name, at its place.
; RUN: lower --mcpu gfx900

define void @f() {
  %v = alloca [200000 x i8], addrspace(5)
  ret void
}
