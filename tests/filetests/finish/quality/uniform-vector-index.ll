; An element of a vector at a uniform index is reached by register indexing.
; RUN: finish --mcpu gfx900
; RUN: finish --mcpu gfx1100
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, i32 %n) #0 {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr inbounds <32 x float>, ptr addrspace(1) %out, i32 %tid
  %start = load <32 x float>, ptr addrspace(1) %p, align 16
  br label %loop
loop:
  %v = phi <32 x float> [ %start, %entry ], [ %w, %loop ]
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %j = mul i32 %i, 5
  %at = and i32 %j, 31
  %x = extractelement <32 x float> %v, i32 %at
  %y = fadd float %x, 1.0
  %w = insertelement <32 x float> %v, float %y, i32 %at
  %next = add nuw i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  store <32 x float> %w, ptr addrspace(1) %p, align 16
  ret void
}

attributes #0 = { nounwind "amdgpu-flat-work-group-size"="1,64" }
