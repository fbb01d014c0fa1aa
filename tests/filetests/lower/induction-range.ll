; A counter with a constant bound has the range 0 to 99.
; RUN: lower --mcpu gfx900

define amdgpu_kernel void @k(ptr addrspace(1) %p) noinline optnone {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 100
  br i1 %more, label %loop, label %end
end:
  store i32 %next, ptr addrspace(1) %p
  ret void
}
