; RDNA, without cumode: earlier global loads must have returned before buffer_gl0_inv, or one may bring
; an old line back into the cache for the load after the acquire. The acquire here is of LDS.
; Source: LLVM's SIInsertWaitcnts.cpp, which waits for vmcnt(0) before each such invalidation.
; RUN: finish --mcpu gfx1010
; RUN: finish --mcpu gfx1030
target triple = "amdgcn-amd-amdhsa"

define i32 @acquire(ptr addrspace(1) %early, ptr addrspace(1) %late, ptr addrspace(3) %flag) {
  %before = load i32, ptr addrspace(1) %early
  %seen = load atomic i32, ptr addrspace(3) %flag syncscope("workgroup") acquire, align 4
  %after = load i32, ptr addrspace(1) %late
  %sum = add i32 %after, %seen
  %all = xor i32 %sum, %before
  ret i32 %all
}
