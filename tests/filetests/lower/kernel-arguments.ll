; A kernel's arguments come in one scalar load.
; RUN: lower --mcpu gfx900

define amdgpu_kernel void @k(ptr addrspace(1) %p, i8 %a, i16 %b, i32 %c) {
entry:
  %x = sext i8 %a to i32
  %y = zext i16 %b to i32
  %s = add i32 %x, %y
  %t = add i32 %s, %c
  store i32 %t, ptr addrspace(1) %p
  ret void
}
