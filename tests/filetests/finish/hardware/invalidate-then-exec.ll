; gfx1010: a scalar write to exec must not follow buffer_gl0_inv unless a vector instruction or
; s_waitcnt_depctr vm_vsrc(0) lies between them. The invalidation counts as a vector memory
; instruction that reads exec. Whether the hardware needs this for an invalidation is not known.
; Source: LLVM's GCNHazardRecognizer::fixVMEMtoScalarWriteHazards, and llc-22's output.
; RUN: finish --mcpu gfx1010
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @acquire(ptr addrspace(3) %p) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %first = icmp eq i32 %id, 0
  br i1 %first, label %then, label %end
then:
  fence syncscope("workgroup") acquire
  br label %end
end:
  store volatile i32 %id, ptr addrspace(3) %p
  ret void
}
