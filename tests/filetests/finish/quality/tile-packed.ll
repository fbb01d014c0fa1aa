; A product with one operand repeated along a row is v_pk_fma_f32 with op_sel.
; RUN: finish --mcpu gfx942
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %a, ptr addrspace(1) noalias %b, i32 %trips) #0 {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  br label %loop
loop:
  %t = phi i32 [ 0, %entry ], [ %t1, %loop ]
  %c0.0 = phi <8 x float> [ zeroinitializer, %entry ], [ %c0.4, %loop ]
  %c1.0 = phi <8 x float> [ zeroinitializer, %entry ], [ %c1.4, %loop ]
  %c2.0 = phi <8 x float> [ zeroinitializer, %entry ], [ %c2.4, %loop ]
  %c3.0 = phi <8 x float> [ zeroinitializer, %entry ], [ %c3.4, %loop ]
  %at = add i32 %t, %tid
  %pa = getelementptr inbounds float, ptr addrspace(1) %a, i32 %at
  %pb = getelementptr inbounds float, ptr addrspace(1) %b, i32 %at
  %pb0 = getelementptr inbounds float, ptr addrspace(1) %pb, i32 0
  %b0 = load <8 x float>, ptr addrspace(1) %pb0, align 4
  %pa0.0 = getelementptr inbounds float, ptr addrspace(1) %pa, i32 0
  %a0.0 = load float, ptr addrspace(1) %pa0.0, align 4
  %x0.0 = insertelement <8 x float> poison, float %a0.0, i32 0
  %y0.0 = shufflevector <8 x float> %x0.0, <8 x float> poison, <8 x i32> zeroinitializer
  %c0.1 = call <8 x float> @llvm.fma.v8f32(<8 x float> %y0.0, <8 x float> %b0, <8 x float> %c0.0)
  %pa0.1 = getelementptr inbounds float, ptr addrspace(1) %pa, i32 1
  %a0.1 = load float, ptr addrspace(1) %pa0.1, align 4
  %x0.1 = insertelement <8 x float> poison, float %a0.1, i32 0
  %y0.1 = shufflevector <8 x float> %x0.1, <8 x float> poison, <8 x i32> zeroinitializer
  %c1.1 = call <8 x float> @llvm.fma.v8f32(<8 x float> %y0.1, <8 x float> %b0, <8 x float> %c1.0)
  %pa0.2 = getelementptr inbounds float, ptr addrspace(1) %pa, i32 2
  %a0.2 = load float, ptr addrspace(1) %pa0.2, align 4
  %x0.2 = insertelement <8 x float> poison, float %a0.2, i32 0
  %y0.2 = shufflevector <8 x float> %x0.2, <8 x float> poison, <8 x i32> zeroinitializer
  %c2.1 = call <8 x float> @llvm.fma.v8f32(<8 x float> %y0.2, <8 x float> %b0, <8 x float> %c2.0)
  %pa0.3 = getelementptr inbounds float, ptr addrspace(1) %pa, i32 3
  %a0.3 = load float, ptr addrspace(1) %pa0.3, align 4
  %x0.3 = insertelement <8 x float> poison, float %a0.3, i32 0
  %y0.3 = shufflevector <8 x float> %x0.3, <8 x float> poison, <8 x i32> zeroinitializer
  %c3.1 = call <8 x float> @llvm.fma.v8f32(<8 x float> %y0.3, <8 x float> %b0, <8 x float> %c3.0)
  %pb1 = getelementptr inbounds float, ptr addrspace(1) %pb, i32 8
  %b1 = load <8 x float>, ptr addrspace(1) %pb1, align 4
  %pa1.0 = getelementptr inbounds float, ptr addrspace(1) %pa, i32 4
  %a1.0 = load float, ptr addrspace(1) %pa1.0, align 4
  %x1.0 = insertelement <8 x float> poison, float %a1.0, i32 0
  %y1.0 = shufflevector <8 x float> %x1.0, <8 x float> poison, <8 x i32> zeroinitializer
  %c0.2 = call <8 x float> @llvm.fma.v8f32(<8 x float> %y1.0, <8 x float> %b1, <8 x float> %c0.1)
  %pa1.1 = getelementptr inbounds float, ptr addrspace(1) %pa, i32 5
  %a1.1 = load float, ptr addrspace(1) %pa1.1, align 4
  %x1.1 = insertelement <8 x float> poison, float %a1.1, i32 0
  %y1.1 = shufflevector <8 x float> %x1.1, <8 x float> poison, <8 x i32> zeroinitializer
  %c1.2 = call <8 x float> @llvm.fma.v8f32(<8 x float> %y1.1, <8 x float> %b1, <8 x float> %c1.1)
  %pa1.2 = getelementptr inbounds float, ptr addrspace(1) %pa, i32 6
  %a1.2 = load float, ptr addrspace(1) %pa1.2, align 4
  %x1.2 = insertelement <8 x float> poison, float %a1.2, i32 0
  %y1.2 = shufflevector <8 x float> %x1.2, <8 x float> poison, <8 x i32> zeroinitializer
  %c2.2 = call <8 x float> @llvm.fma.v8f32(<8 x float> %y1.2, <8 x float> %b1, <8 x float> %c2.1)
  %pa1.3 = getelementptr inbounds float, ptr addrspace(1) %pa, i32 7
  %a1.3 = load float, ptr addrspace(1) %pa1.3, align 4
  %x1.3 = insertelement <8 x float> poison, float %a1.3, i32 0
  %y1.3 = shufflevector <8 x float> %x1.3, <8 x float> poison, <8 x i32> zeroinitializer
  %c3.2 = call <8 x float> @llvm.fma.v8f32(<8 x float> %y1.3, <8 x float> %b1, <8 x float> %c3.1)
  %pb2 = getelementptr inbounds float, ptr addrspace(1) %pb, i32 16
  %b2 = load <8 x float>, ptr addrspace(1) %pb2, align 4
  %pa2.0 = getelementptr inbounds float, ptr addrspace(1) %pa, i32 8
  %a2.0 = load float, ptr addrspace(1) %pa2.0, align 4
  %x2.0 = insertelement <8 x float> poison, float %a2.0, i32 0
  %y2.0 = shufflevector <8 x float> %x2.0, <8 x float> poison, <8 x i32> zeroinitializer
  %c0.3 = call <8 x float> @llvm.fma.v8f32(<8 x float> %y2.0, <8 x float> %b2, <8 x float> %c0.2)
  %pa2.1 = getelementptr inbounds float, ptr addrspace(1) %pa, i32 9
  %a2.1 = load float, ptr addrspace(1) %pa2.1, align 4
  %x2.1 = insertelement <8 x float> poison, float %a2.1, i32 0
  %y2.1 = shufflevector <8 x float> %x2.1, <8 x float> poison, <8 x i32> zeroinitializer
  %c1.3 = call <8 x float> @llvm.fma.v8f32(<8 x float> %y2.1, <8 x float> %b2, <8 x float> %c1.2)
  %pa2.2 = getelementptr inbounds float, ptr addrspace(1) %pa, i32 10
  %a2.2 = load float, ptr addrspace(1) %pa2.2, align 4
  %x2.2 = insertelement <8 x float> poison, float %a2.2, i32 0
  %y2.2 = shufflevector <8 x float> %x2.2, <8 x float> poison, <8 x i32> zeroinitializer
  %c2.3 = call <8 x float> @llvm.fma.v8f32(<8 x float> %y2.2, <8 x float> %b2, <8 x float> %c2.2)
  %pa2.3 = getelementptr inbounds float, ptr addrspace(1) %pa, i32 11
  %a2.3 = load float, ptr addrspace(1) %pa2.3, align 4
  %x2.3 = insertelement <8 x float> poison, float %a2.3, i32 0
  %y2.3 = shufflevector <8 x float> %x2.3, <8 x float> poison, <8 x i32> zeroinitializer
  %c3.3 = call <8 x float> @llvm.fma.v8f32(<8 x float> %y2.3, <8 x float> %b2, <8 x float> %c3.2)
  %pb3 = getelementptr inbounds float, ptr addrspace(1) %pb, i32 24
  %b3 = load <8 x float>, ptr addrspace(1) %pb3, align 4
  %pa3.0 = getelementptr inbounds float, ptr addrspace(1) %pa, i32 12
  %a3.0 = load float, ptr addrspace(1) %pa3.0, align 4
  %x3.0 = insertelement <8 x float> poison, float %a3.0, i32 0
  %y3.0 = shufflevector <8 x float> %x3.0, <8 x float> poison, <8 x i32> zeroinitializer
  %c0.4 = call <8 x float> @llvm.fma.v8f32(<8 x float> %y3.0, <8 x float> %b3, <8 x float> %c0.3)
  %pa3.1 = getelementptr inbounds float, ptr addrspace(1) %pa, i32 13
  %a3.1 = load float, ptr addrspace(1) %pa3.1, align 4
  %x3.1 = insertelement <8 x float> poison, float %a3.1, i32 0
  %y3.1 = shufflevector <8 x float> %x3.1, <8 x float> poison, <8 x i32> zeroinitializer
  %c1.4 = call <8 x float> @llvm.fma.v8f32(<8 x float> %y3.1, <8 x float> %b3, <8 x float> %c1.3)
  %pa3.2 = getelementptr inbounds float, ptr addrspace(1) %pa, i32 14
  %a3.2 = load float, ptr addrspace(1) %pa3.2, align 4
  %x3.2 = insertelement <8 x float> poison, float %a3.2, i32 0
  %y3.2 = shufflevector <8 x float> %x3.2, <8 x float> poison, <8 x i32> zeroinitializer
  %c2.4 = call <8 x float> @llvm.fma.v8f32(<8 x float> %y3.2, <8 x float> %b3, <8 x float> %c2.3)
  %pa3.3 = getelementptr inbounds float, ptr addrspace(1) %pa, i32 15
  %a3.3 = load float, ptr addrspace(1) %pa3.3, align 4
  %x3.3 = insertelement <8 x float> poison, float %a3.3, i32 0
  %y3.3 = shufflevector <8 x float> %x3.3, <8 x float> poison, <8 x i32> zeroinitializer
  %c3.4 = call <8 x float> @llvm.fma.v8f32(<8 x float> %y3.3, <8 x float> %b3, <8 x float> %c3.3)
  %t1 = add i32 %t, 1
  %more = icmp ult i32 %t1, %trips
  br i1 %more, label %loop, label %done
done:
  %po = getelementptr inbounds [32 x float], ptr addrspace(1) %out, i32 %tid
  %po0 = getelementptr inbounds float, ptr addrspace(1) %po, i32 0
  store <8 x float> %c0.4, ptr addrspace(1) %po0, align 4
  %po1 = getelementptr inbounds float, ptr addrspace(1) %po, i32 8
  store <8 x float> %c1.4, ptr addrspace(1) %po1, align 4
  %po2 = getelementptr inbounds float, ptr addrspace(1) %po, i32 16
  store <8 x float> %c2.4, ptr addrspace(1) %po2, align 4
  %po3 = getelementptr inbounds float, ptr addrspace(1) %po, i32 24
  store <8 x float> %c3.4, ptr addrspace(1) %po3, align 4
  ret void
}

attributes #0 = { nounwind "amdgpu-flat-work-group-size"="1,256" }
