; A small helper is inlined, since tinygrad cannot load a call.
; RUN: finish --mcpu gfx942
define i32 @helper(i32 %x, i1 %which) {
  %y = select i1 %which, i32 7, i32 %x
  ret i32 %y
}
define amdgpu_kernel void @k(i32* %p) {
  %x = load i32, i32* %p
  %y = call i32 @helper(i32 %x, i1 1)
  store i32 %y, i32* %p
  ret void
}
