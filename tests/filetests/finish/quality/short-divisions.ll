; A small dividend needs no integer reciprocal, and a half no scaling. Flushing needs no doubles.
; RUN: finish --mcpu gfx1030

define amdgpu_kernel void @row(ptr addrspace(1) %out, i32 %width) {
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %same = call i32 @llvm.amdgcn.readfirstlane(i32 %width)
  %row = udiv i32 %item, %same
  store i32 %row, ptr addrspace(1) %out
  ret void
}

define half @halves(half %a, half %b) {
  %quotient = fdiv half %a, %b
  %power = call half @llvm.exp(half %quotient)
  ret half %power
}

define float @flushing(float %a, float %b) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
  %quotient = fdiv float %a, %b
  ret float %quotient
}
