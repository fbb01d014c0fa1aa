; gfx942, like gfx90a: a 64-bit shift must not take its amount from the last VGPR that the wave owns
; (v7, v15, ...). This kernel needs exactly eight VGPRs.
; Source: llvm-project pull request 183839 (after LLVM 22), which extends the workaround past gfx90a.
; RUN: finish --mcpu gfx942
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @shift(ptr addrspace(1) %pairs, i64 %key) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <2 x i64>, ptr addrspace(1) %pairs, i32 %id
  %pair = load <2 x i64>, ptr addrspace(1) %at
  %first = extractelement <2 x i64> %pair, i32 0
  %second = extractelement <2 x i64> %pair, i32 1
  %low = trunc i64 %second to i32
  %amount = add i32 %low, 5
  %keyed = xor i64 %key, %second
  %mixed = xor i64 %keyed, %first
  %wide = zext i32 %amount to i64
  %shifted = shl i64 %second, %wide
  %half = insertelement <2 x i64> %pair, i64 %shifted, i32 0
  %whole = insertelement <2 x i64> %half, i64 %mixed, i32 1
  store <2 x i64> %whole, ptr addrspace(1) %at
  ret void
}
