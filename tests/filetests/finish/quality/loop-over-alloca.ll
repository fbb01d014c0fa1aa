; Once the loop is unrolled the array is constants: no loop and no select remains.
; RUN: finish --mcpu gfx900
define amdgpu_kernel void @k(ptr addrspace(1) %p) {
e:
  %m = alloca [4 x i32], addrspace(5)
  br label %l
l:
  %i = phi i32 [0, %e], [%n, %l]
  %a = getelementptr i32, ptr addrspace(5) %m, i32 %i
  store i32 %i, ptr addrspace(5) %a
  %n = add i32 %i, 1
  %c = icmp ult i32 %n, 4
  br i1 %c, label %l, label %x
x:
  %b = getelementptr i32, ptr addrspace(5) %m, i32 2
  %v = load i32, ptr addrspace(5) %b
  store i32 %v, ptr addrspace(1) %p
  ret void }
