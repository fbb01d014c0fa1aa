; A function that cannot return has no return.
; RUN: lower --mcpu gfx900

define amdgpu_kernel void @k(i1 %u) noinline optnone {
entry:
  br i1 %u, label %a, label %b
a:
  br label %b
b:
  br label %a
never:
  ret void
}
