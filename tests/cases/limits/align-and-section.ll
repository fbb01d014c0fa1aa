; The kernel must start at a multiple of 4,096 and the table must be in .tables, as with llc.
target triple = "amdgcn-amd-amdhsa"

@table = addrspace(4) constant [2 x i32] [i32 1, i32 2], section ".tables"

define amdgpu_kernel void @k() align 4096 {
  ret void
}
