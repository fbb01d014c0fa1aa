; A cycle with two entries gets one header.
; RUN: lower --mcpu gfx900

define amdgpu_kernel void @k(ptr addrspace(1) %p, i1 %u) noinline optnone {
entry:
  br i1 %u, label %a, label %b
a:
  %x = load volatile i1, ptr addrspace(1) %p
  br i1 %x, label %b, label %end
b:
  store volatile i32 0, ptr addrspace(1) %p
  br label %a
end:
  ret void
}
