; Indices that may wrap step by their stride in 32 bits, and each is extended by itself.
; RUN: finish --mcpu gfx900
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %row, i32 %stride) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %row0 = add i32 %row, 0
  %start0 = mul i32 %row0, %stride
  %i0 = add i32 %start0, %lane
  %p0 = getelementptr inbounds i32, ptr addrspace(1) %p, i32 %i0
  store i32 0, ptr addrspace(1) %p0
  %row1 = add i32 %row, 1
  %start1 = mul i32 %row1, %stride
  %i1 = add i32 %start1, %lane
  %p1 = getelementptr inbounds i32, ptr addrspace(1) %p, i32 %i1
  store i32 1, ptr addrspace(1) %p1
  %row2 = add i32 %row, 2
  %start2 = mul i32 %row2, %stride
  %i2 = add i32 %start2, %lane
  %p2 = getelementptr inbounds i32, ptr addrspace(1) %p, i32 %i2
  store i32 2, ptr addrspace(1) %p2
  %row3 = add i32 %row, 3
  %start3 = mul i32 %row3, %stride
  %i3 = add i32 %start3, %lane
  %p3 = getelementptr inbounds i32, ptr addrspace(1) %p, i32 %i3
  store i32 3, ptr addrspace(1) %p3
  ret void
}
