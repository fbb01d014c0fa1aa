; A loop of four trips becomes one global_load_dwordx4.
; RUN: finish --mcpu gfx942
define amdgpu_kernel void @k(float* noalias align 32 %out, float* noalias align 32 %in) {
entry:
  %sum = alloca float
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %base = shl i32 %lane, 2
  store float 0.0, float* %sum
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %next = add i32 %i, 1
  %more = icmp ult i32 %i, 4
  br i1 %more, label %body, label %exit
body:
  %at = add nsw i32 %base, %i
  %p = getelementptr inbounds float, float* %in, i32 %at
  %x = load float, float* %p
  %old = load float, float* %sum
  %new = fadd nsz arcp contract afn float %old, %x
  store float %new, float* %sum
  br label %test
exit:
  %total = load float, float* %sum
  %q = getelementptr inbounds float, float* %out, i32 %lane
  store float %total, float* %q
  ret void
}
