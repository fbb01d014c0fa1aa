; "amdgpu-num-vgpr"="32" (clang's amdgpu_num_vgpr) with 48 words live: the kernel must take at most 32 VGPRs.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) %p) "amdgpu-num-vgpr"="32" {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr inbounds <4 x i32>, ptr addrspace(1) %p, i32 %id
  %v0 = load volatile <4 x i32>, ptr addrspace(1) %at
  %v1 = load volatile <4 x i32>, ptr addrspace(1) %at
  %v2 = load volatile <4 x i32>, ptr addrspace(1) %at
  %v3 = load volatile <4 x i32>, ptr addrspace(1) %at
  %v4 = load volatile <4 x i32>, ptr addrspace(1) %at
  %v5 = load volatile <4 x i32>, ptr addrspace(1) %at
  %v6 = load volatile <4 x i32>, ptr addrspace(1) %at
  %v7 = load volatile <4 x i32>, ptr addrspace(1) %at
  %v8 = load volatile <4 x i32>, ptr addrspace(1) %at
  %v9 = load volatile <4 x i32>, ptr addrspace(1) %at
  %v10 = load volatile <4 x i32>, ptr addrspace(1) %at
  %v11 = load volatile <4 x i32>, ptr addrspace(1) %at
  store volatile <4 x i32> %v0, ptr addrspace(1) %at
  store volatile <4 x i32> %v1, ptr addrspace(1) %at
  store volatile <4 x i32> %v2, ptr addrspace(1) %at
  store volatile <4 x i32> %v3, ptr addrspace(1) %at
  store volatile <4 x i32> %v4, ptr addrspace(1) %at
  store volatile <4 x i32> %v5, ptr addrspace(1) %at
  store volatile <4 x i32> %v6, ptr addrspace(1) %at
  store volatile <4 x i32> %v7, ptr addrspace(1) %at
  store volatile <4 x i32> %v8, ptr addrspace(1) %at
  store volatile <4 x i32> %v9, ptr addrspace(1) %at
  store volatile <4 x i32> %v10, ptr addrspace(1) %at
  store volatile <4 x i32> %v11, ptr addrspace(1) %at
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()
