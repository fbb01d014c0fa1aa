; gfx90a: where an f64 matrix product lies between a vector instruction and a memory instruction that
; reads its result, the hardware leaves out its own delay, so two wait states must part those two.
; Source: LLVM's GCNHazardRecognizer::checkMAIVALUHazards.
; RUN: finish --mcpu gfx90a
target triple = "amdgcn-amd-amdhsa"

define void @between(<4 x double> %sum, double %a, double %b, ptr addrspace(1) %p, ptr addrspace(3) %q, i32 %x) {
  %next = add i32 %x, 77
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %product = call <4 x double> @llvm.amdgcn.mfma.f64.16x16x4f64(double %a, double %b, <4 x double> %sum, i32 0, i32 0, i32 0)
  store i32 %next, ptr addrspace(3) %q
  store <4 x double> %product, ptr addrspace(1) %p
  ret void
}
