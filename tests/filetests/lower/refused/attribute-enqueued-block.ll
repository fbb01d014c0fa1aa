; An attribute that cannot be honoured is refused by name.
; RUN: lower --mcpu gfx900

define amdgpu_kernel void @k() "enqueued-block" {
  unreachable
}
