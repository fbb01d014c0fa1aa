; Two bytes of one word and two of another are gathered with shifts and masks, and two more are packed into a zero-extended half.
; Better: one v_perm_b32 for each result.
; RUN: select --mcpu gfx900
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %px, ptr addrspace(1) noalias %py) #0 {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %lane = zext i32 %tid to i64
  %x.at = getelementptr inbounds i32, ptr addrspace(1) %px, i64 %lane
  %x = load i32, ptr addrspace(1) %x.at, align 4
  %y.at = getelementptr inbounds i32, ptr addrspace(1) %py, i64 %lane
  %y = load i32, ptr addrspace(1) %y.at, align 4
  %x3 = lshr i32 %x, 24
  %y1 = and i32 %y, 65280
  %xs = shl i32 %x, 8
  %x1 = and i32 %xs, 16711680
  %y0 = shl i32 %y, 24
  %t0 = or i32 %x3, %y1
  %t1 = or i32 %t0, %x1
  %r0 = or i32 %t1, %y0
  %xv = bitcast i32 %x to <4 x i8>
  %yv = bitcast i32 %y to <4 x i8>
  %two = shufflevector <4 x i8> %xv, <4 x i8> %yv, <2 x i32> <i32 2, i32 7>
  %half = bitcast <2 x i8> %two to i16
  %r1 = zext i16 %half to i32
  %out.at = getelementptr inbounds i32, ptr addrspace(1) %out, i64 %lane
  store i32 %r0, ptr addrspace(1) %out.at, align 4
  %out.at1 = getelementptr inbounds i32, ptr addrspace(1) %out.at, i64 64
  store i32 %r1, ptr addrspace(1) %out.at1, align 4
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()

attributes #0 = { nounwind "amdgpu-flat-work-group-size"="1,64" }
