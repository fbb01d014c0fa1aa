; A callee saves the idle lanes of a whole-wave VGPR only if a caller uses that register.
; RUN: finish --mcpu gfx942

target triple = "amdgcn-amd-amdhsa"

define internal i32 @shared(i32 %x) noinline norecurse {
  %all = call i32 @llvm.amdgcn.set.inactive(i32 %x, i32 0)
  %next = call i32 @llvm.amdgcn.update.dpp(i32 0, i32 %all, i32 273, i32 15, i32 15, i1 false)
  %sum = call i32 @llvm.amdgcn.strict.wwm(i32 %next)
  ret i32 %sum
}

define internal i32 @free(i32 %x) noinline norecurse {
  %all = call i32 @llvm.amdgcn.set.inactive(i32 %x, i32 0)
  %next = call i32 @llvm.amdgcn.update.dpp(i32 0, i32 %all, i32 273, i32 15, i32 15, i1 false)
  %sum = call i32 @llvm.amdgcn.strict.wwm(i32 %next)
  ret i32 %sum
}

define amdgpu_kernel void @crowded(ptr addrspace(1) %p) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <8 x i32>, ptr addrspace(1) %p, i32 %id
  %own = load volatile <8 x i32>, ptr addrspace(1) %at
  %odd = trunc i32 %id to i1
  br i1 %odd, label %call, label %keep
call:
  %sum = call i32 @shared(i32 %id)
  store i32 %sum, ptr addrspace(1) %p
  br label %end
keep:
  store volatile <8 x i32> %own, ptr addrspace(1) %at
  br label %end
end:
  ret void
}

define amdgpu_kernel void @alone() {
  %sum = call i32 @free(i32 1)
  call void asm sideeffect "", "v"(i32 %sum)
  ret void
}
