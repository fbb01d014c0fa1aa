; Minima and maxima of pairs of halves are packed.
; RUN: finish --mcpu gfx900

define <2 x half> @bound(<2 x half> %x, <2 x half> %low, <2 x half> %high) {
  %square = fmul <2 x half> %x, %x
  %above = call <2 x half> @llvm.maxnum.v2f16(<2 x half> %square, <2 x half> %low)
  %within = call <2 x half> @llvm.minnum.v2f16(<2 x half> %above, <2 x half> %high)
  %sum = fadd <2 x half> %within, %x
  ret <2 x half> %sum
}
