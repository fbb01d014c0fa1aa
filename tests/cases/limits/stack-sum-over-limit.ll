; Two frames of 80,000 bytes, one calling the other, are over the limit of private memory together.
target triple = "amdgcn-amd-amdhsa"

define internal void @inner(i32 %x) noinline {
  %frame = alloca [20000 x i32], align 4, addrspace(5)
  store volatile i32 %x, ptr addrspace(5) %frame
  ret void
}

define amdgpu_kernel void @k(i32 %x) {
  %frame = alloca [20000 x i32], align 4, addrspace(5)
  store volatile i32 %x, ptr addrspace(5) %frame
  call void @inner(i32 %x)
  ret void
}
