; Four uniform words are each kept or zeroed by one divergent bit.
; RUN: finish --mcpu gfx942
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n, i32 %r0, i32 %r1, i32 %r2, i32 %r3) {
  %bits = call i32 @llvm.amdgcn.workitem.id.x()
  %bit = shl nuw i32 1, %n
  %and = and i32 %bits, %bit
  %clear = icmp eq i32 %and, 0
  %k0 = select i1 %clear, i32 0, i32 %r0
  %k1 = select i1 %clear, i32 0, i32 %r1
  %k2 = select i1 %clear, i32 0, i32 %r2
  %k3 = select i1 %clear, i32 0, i32 %r3
  %v0 = insertelement <4 x i32> poison, i32 %k0, i64 0
  %v1 = insertelement <4 x i32> %v0, i32 %k1, i64 1
  %v2 = insertelement <4 x i32> %v1, i32 %k2, i64 2
  %v3 = insertelement <4 x i32> %v2, i32 %k3, i64 3
  store <4 x i32> %v3, ptr addrspace(1) %out
  ret void
}
