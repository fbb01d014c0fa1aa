; __smid() reads HW_ID, which the emulator lacks, so `egisel check` must be inconclusive.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %unit = call i32 @llvm.amdgcn.s.getreg(i32 6660)
  store i32 %unit, ptr addrspace(1) %out
  ret void
}
