; gfx942 and gfx90a: a product may take the last one's result as its addend at once only if both make
; the same number of passes. On gfx942 these make 4 and 8, so 5 wait states must lie between them.
; Source: the CDNA3 manual, section 7.5, table 37; the CDNA2 manual, section 7.2; llvm-project pull
; request 218363 (open). llc-22 leaves the wait out too.
; RUN: finish --mcpu gfx942
target triple = "amdgcn-amd-amdhsa"

define <4 x float> @chain(<4 x float> %sum, <4 x half> %a, <4 x half> %b, float %x, float %y) {
  %halves = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %a, <4 x half> %b, <4 x float> %sum, i32 0, i32 0, i32 0)
  %singles = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x4f32(float %x, float %y, <4 x float> %halves, i32 0, i32 0, i32 0)
  ret <4 x float> %singles
}
