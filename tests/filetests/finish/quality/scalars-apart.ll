; On RDNA 4 the scalar unit computes in registers that the vector unit has not read, and so never waits.
; RUN: finish --mcpu gfx1201
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n, i32 %limit) {
entry:
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %first = add i32 %x, %n
  store volatile i32 %first, ptr addrspace(1) %out
  br label %loop
loop:
  %i = phi i32 [ 1, %entry ], [ %next, %loop ]
  store volatile i32 %x, ptr addrspace(1) %out
  %triple = mul i32 %i, 7
  %next = xor i32 %triple, 5
  %more = icmp ult i32 %next, %limit
  br i1 %more, label %loop, label %end
end:
  ret void
}
