; HIP's sum over 32 lanes needs no addresses, and on RDNA no LDS. A ballot of a comparison is its mask.
; RUN: finish --mcpu gfx942
; RUN: finish --mcpu gfx1100

define float @sum(float %x) {
  %low = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %lane = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %low)
  %far = xor i32 %lane, 16
  %far.at = shl i32 %far, 2
  %x.bits = bitcast float %x to i32
  %a.bits = call i32 @llvm.amdgcn.ds.bpermute(i32 %far.at, i32 %x.bits)
  %a = bitcast i32 %a.bits to float
  %y = fadd float %x, %a
  %own.at = shl i32 %lane, 2
  %near.at = xor i32 %own.at, 32
  %y.bits = bitcast float %y to i32
  %b.bits = call i32 @llvm.amdgcn.ds.bpermute(i32 %near.at, i32 %y.bits)
  %b = bitcast i32 %b.bits to float
  %z = fadd float %y, %b
  ret float %z
}

define i32 @votes(i32 %x, i32 %y) {
  %less = icmp ult i32 %x, %y
  %mask = call i64 @llvm.amdgcn.ballot.i64(i1 %less)
  %count = call i64 @llvm.ctpop.i64(i64 %mask)
  %word = trunc i64 %count to i32
  ret i32 %word
}
