; A lane's number is below the wave's size, so a shuffle needs no bounds check.
; A dot product of bytes fits 24 bits, so scaling it takes the fast multiplication.
; RUN: finish --mcpu gfx942
target triple = "amdgcn-amd-amdhsa"

define i32 @shuffle(i32 %x) {
  %low = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %lane = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %low)
  %first = and i32 %lane, -32
  %end = add nsw i32 %first, 32
  %other = xor i32 %lane, 16
  %inside = icmp slt i32 %other, %end
  %from = select i1 %inside, i32 %other, i32 %lane
  %at = shl i32 %from, 2
  %moved = call i32 @llvm.amdgcn.ds.bpermute(i32 %at, i32 %x)
  ret i32 %moved
}

define i32 @scaled(i32 %a, i32 %b, i32 %scales, i32 %sum) {
  %dot = call i32 @llvm.amdgcn.sdot4(i32 %a, i32 %b, i32 0, i1 false)
  %scale = and i32 %scales, 63
  %product = mul i32 %dot, %scale
  %total = add i32 %product, %sum
  ret i32 %total
}
