; Mesa writes the high half of 32-bit pointers in hexadecimal. The load must use 0xffff8000.
target triple = "amdgcn-mesa-mesa3d"

define amdgpu_cs void @main(ptr addrspace(6) inreg %table, ptr addrspace(1) %out) #0 {
  %value = load i32, ptr addrspace(6) %table
  store i32 %value, ptr addrspace(1) %out
  ret void
}

attributes #0 = { "amdgpu-32bit-address-high-bits"="0xffff8000" }
