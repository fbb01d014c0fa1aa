; A masked load and store with one condition are one 16-byte access each.
; RUN: finish --mcpu gfx900
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in, i32 %n) #0 {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %c = icmp ult i32 %tid, %n
  %m0 = insertelement <8 x i1> poison, i1 %c, i32 0
  %m = shufflevector <8 x i1> %m0, <8 x i1> poison, <8 x i32> zeroinitializer
  %p = getelementptr inbounds <8 x half>, ptr addrspace(1) %in, i32 %tid
  %q = getelementptr inbounds <8 x half>, ptr addrspace(1) %out, i32 %tid
  %v = call <8 x half> @llvm.masked.load.v8f16.p1(ptr addrspace(1) align 16 %p, <8 x i1> %m, <8 x half> zeroinitializer)
  call void @llvm.masked.store.v8f16.p1(<8 x half> %v, ptr addrspace(1) align 16 %q, <8 x i1> %m)
  ret void
}

attributes #0 = { nounwind "amdgpu-flat-work-group-size"="1,64" }
