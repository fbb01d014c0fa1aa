; The entry is crowded, so the `or` is made again on each path, where the sum first reads it.
; RUN: select --mcpu gfx1032
define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias readonly %in, ptr addrspace(1) %own, ptr addrspace(1) %far, ptr addrspace(1) %shared, i32 %a, i8 %b, i64 %c, i16 %d, float %e, i32 %size) noinline optnone {
b0:
  %v1 = alloca [16 x i32], align 16, addrspace(5)
  call void @llvm.memcpy(ptr addrspace(5) align 16 %v1, ptr addrspace(1) align 16 %in, i32 64, i1 false)
  %v3 = load <16 x float>, ptr addrspace(1) %in, align 16
  %v4a = call { <16 x float>, <16 x i32> } @llvm.frexp(<16 x float> %v3)
  %v4 = extractvalue { <16 x float>, <16 x i32> } %v4a, 0
  %v5 = load i64, ptr addrspace(1) %in, align 8
  %v6 = addrspacecast ptr addrspace(1) %in to ptr addrspace(4)
  %v7 = load <16 x float>, ptr addrspace(4) %v6, align 16
  %v8 = or i64 %v5, %c
  %v9 = load i32, ptr addrspace(1) %in, align 4
  %v10 = icmp eq i64 %c, 0
  br i1 %v10, label %b11, label %b13
b11:
  %v11 = icmp sle i32 %v9, 0
  br i1 %v11, label %b15, label %b14
b12:
  %p643 = phi <16 x float> [ %v4, %b13 ], [ %p802, %b15 ]
  %p664 = phi i64 [ %v17, %b13 ], [ 0, %b15 ]
  store <16 x float> %p643, ptr addrspace(1) zeroinitializer, align 16
  store i64 %v8, ptr addrspace(1) zeroinitializer, align 8
  store i64 %p664, ptr addrspace(1) zeroinitializer, align 8
  %v15 = load <16 x i32>, ptr addrspace(5) %v1, align 16
  store <16 x i32> %v15, ptr addrspace(1) zeroinitializer, align 16
  ret void
b13:
  %v17 = add i64 %v8, -8167234737652428057
  br label %b12
b14:
  %v18 = load float, ptr addrspace(1) %in, align 4
  %v19 = insertelement <16 x float> %v7, float %v18, i32 0
  br label %b15
b15:
  %p802 = phi <16 x float> [ %v4, %b11 ], [ %v19, %b14 ]
  br label %b12
}
