; A move that leaves some lanes at zero folds into the sum that reads it.
; RUN: finish --mcpu gfx900
target triple = "amdgcn-mesa-mesa3d"

define amdgpu_cs void @main(i32 %x, ptr addrspace(1) %out) {
  %all = call i32 @llvm.amdgcn.set.inactive.i32(i32 %x, i32 0)
  %moved = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %all, i32 276, i32 15, i32 14, i1 false)
  %sum = add i32 %moved, %all
  %result = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %sum)
  store i32 %result, ptr addrspace(1) %out
  ret void
}
