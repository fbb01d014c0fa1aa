; A function whose denormal mode is "dynamic" may be called by a kernel that flushes. Its division must still be
; correctly rounded, though the usual steps need denormals. All operands and quotients here are normal.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) noalias %o0, ptr addrspace(1) noalias %pa, ptr addrspace(1) noalias %pb) #0 {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %a.at = getelementptr inbounds [1 x i32], ptr addrspace(1) %pa, i32 %tid
  %a = load float, ptr addrspace(1) %a.at, align 4
  %b.at = getelementptr inbounds [1 x i32], ptr addrspace(1) %pb, i32 %tid
  %b = load float, ptr addrspace(1) %b.at, align 4
  %r0 = call float @quotient(float %a, float %b)
  %o0.at = getelementptr inbounds [1 x i32], ptr addrspace(1) %o0, i32 %tid
  store float %r0, ptr addrspace(1) %o0.at, align 4
  ret void
}

define internal float @quotient(float %a, float %b) #1 {
  %q = fdiv float %a, %b
  ret float %q
}

attributes #0 = { nounwind "amdgpu-flat-work-group-size"="1,64" "denormal-fp-math-f32"="preserve-sign,preserve-sign" }
attributes #1 = { noinline nounwind "denormal-fp-math-f32"="dynamic,dynamic" }
