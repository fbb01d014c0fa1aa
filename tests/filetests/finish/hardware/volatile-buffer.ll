; Every processor: bit 31 of a buffer intrinsic's last operand makes the access volatile. The load must
; then pass the first caches as any volatile load does (glc; glc dlc on RDNA; sc0 sc1 on gfx942), or
; this loop may read one stale line for ever.
; Source: LLVM's IntrinsicsAMDGPU.td for the bit, and llc-22's output.
; RUN: finish --mcpu gfx803
; RUN: finish --mcpu gfx900
; RUN: finish --mcpu gfx942
; RUN: finish --mcpu gfx1030
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @poll(ptr addrspace(8) %flag) {
entry:
  br label %again
again:
  %seen = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %flag, i32 0, i32 0, i32 -2147483648)
  %clear = icmp eq i32 %seen, 0
  br i1 %clear, label %again, label %done
done:
  ret void
}
