; 1,024 float divisions, each of the result before: their costs overflow any that adds up a tree.
; The inlining only keeps this file short.
target triple = "amdgcn-amd-amdhsa"

define internal float @x1(float %x, float %w) alwaysinline {
  %y = fdiv float %x, %w
  ret float %y
}

define internal float @x4(float %x0, float %w) alwaysinline {
  %x1 = call float @x1(float %x0, float %w)
  %x2 = call float @x1(float %x1, float %w)
  %x3 = call float @x1(float %x2, float %w)
  %x4 = call float @x1(float %x3, float %w)
  ret float %x4
}

define internal float @x16(float %x0, float %w) alwaysinline {
  %x1 = call float @x4(float %x0, float %w)
  %x2 = call float @x4(float %x1, float %w)
  %x3 = call float @x4(float %x2, float %w)
  %x4 = call float @x4(float %x3, float %w)
  ret float %x4
}

define internal float @x64(float %x0, float %w) alwaysinline {
  %x1 = call float @x16(float %x0, float %w)
  %x2 = call float @x16(float %x1, float %w)
  %x3 = call float @x16(float %x2, float %w)
  %x4 = call float @x16(float %x3, float %w)
  ret float %x4
}

define internal float @x256(float %x0, float %w) alwaysinline {
  %x1 = call float @x64(float %x0, float %w)
  %x2 = call float @x64(float %x1, float %w)
  %x3 = call float @x64(float %x2, float %w)
  %x4 = call float @x64(float %x3, float %w)
  ret float %x4
}

define internal float @x1024(float %x0, float %w) alwaysinline {
  %x1 = call float @x256(float %x0, float %w)
  %x2 = call float @x256(float %x1, float %w)
  %x3 = call float @x256(float %x2, float %w)
  %x4 = call float @x256(float %x3, float %w)
  ret float %x4
}

define amdgpu_kernel void @k(ptr addrspace(1) %p, float %w) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr inbounds float, ptr addrspace(1) %p, i32 %id
  %x = load float, ptr addrspace(1) %at
  %y = call float @x1024(float %x, float %w)
  store float %y, ptr addrspace(1) %at
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()
