; The lanes that an inlined body kills leave by the shader's own return.
; RUN: lower --mcpu gfx900 --mtriple amdgcn-amd-amdpal

define internal void @clip(float %x) alwaysinline {
  %keep = fcmp ogt float %x, 0.0
  call void @llvm.amdgcn.kill(i1 %keep)
  ret void
}

define amdgpu_ps float @shader(float %x) {
  call void @clip(float %x)
  ret float %x
}
