; gfx942: a buffer store of more than 64 bits needs one wait state before a vector instruction
; overwrites its data, even where its soffset is an SGPR, which the manual exempts.
; Source: llvm-project pull requests 197267 and 203770 (after LLVM 22). The corruption was measured
; on gfx950, and LLVM applies the wait to gfx942 too.
; RUN: finish --mcpu gfx942
target triple = "amdgcn-amd-amdhsa"

define void @scaled(ptr addrspace(8) inreg %buffer, i32 inreg %base, <4 x float> %data, <2 x float> %scale, i32 %at) {
  call void @llvm.amdgcn.raw.ptr.buffer.store.v4f32(<4 x float> %data, ptr addrspace(8) %buffer, i32 %at, i32 %base, i32 0)
  %twice = shufflevector <2 x float> %scale, <2 x float> poison, <4 x i32> <i32 0, i32 1, i32 0, i32 1>
  %product = fmul <4 x float> %data, %twice
  call void @llvm.amdgcn.raw.ptr.buffer.store.v4f32(<4 x float> %product, ptr addrspace(8) %buffer, i32 %at, i32 %base, i32 1)
  ret void
}
