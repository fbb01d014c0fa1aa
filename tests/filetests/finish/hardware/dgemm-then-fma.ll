; gfx90a and gfx942: v_fma_f64 and v_fmac_f64 need two wait states after an f64 matrix product,
; whatever registers they use.
; Source: LLVM's GCNHazardRecognizer::checkMAIVALUHazards.
; RUN: finish --mcpu gfx90a
; RUN: finish --mcpu gfx942
target triple = "amdgcn-amd-amdhsa"

define void @both(<4 x double> %sum, double %a, double %b, double %x, double %y, double %z, ptr addrspace(1) %p, ptr addrspace(1) %q) {
  %product = call <4 x double> @llvm.amdgcn.mfma.f64.16x16x4f64(double %a, double %b, <4 x double> %sum, i32 0, i32 0, i32 0)
  %fused = call double @llvm.fma.f64(double %x, double %y, double %z)
  store <4 x double> %product, ptr addrspace(1) %p
  store double %fused, ptr addrspace(1) %q
  ret void
}
