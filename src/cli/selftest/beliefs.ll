; Beliefs about the hardware that no outside judge has confirmed, a paragraph each. A function gets edge
; cases and random values, and a pointer gets 32 bytes for each work-item. Its results must be the emulator's.
;
; `needs` lists the features that the processor must have, or with `!` lack. `ulp` is a tolerance.
; `for` repeats the paragraph, with each word in place of the dollar sign.

; `v_div_fmas_f32` scales by 2^64 or 2^-64, by its addend's exponent. The CDNA 3 manual says 2^32.
; ulp: 5
define float @fdiv_scaled(float %a, float %b) {
  %q = fdiv float %a, %b, !fpmath !0
  ret float %q
}
!0 = !{float 2.5}

; The estimates are close enough for these sequences to round correctly, even where a significand is all ones.
; for: half, float, double
define $ @fdiv($ %a, $ %b) {
  %q = fdiv $ %a, %b
  ret $ %q
}

; for: half, float, double
define $ @reciprocal($ %a) {
  %q = fdiv $ 1.0, %a
  ret $ %q
}

; for: half, float, double
define $ @square_root($ %a) {
  %r = call $ @llvm.sqrt($ %a)
  ret $ %r
}

define float @fdiv_flushing(float %a, float %b) "denormal-fp-math-f32"="preserve-sign" {
  %q = fdiv float %a, %b
  ret float %q
}

; Integer division starts from a float's reciprocal.
; for: udiv, srem
define i32 @divide(i32 %a, i32 %b) {
  %wide = lshr i32 %b, 1
  %divisor = or i32 %wide, 1
  %q = $ i32 %a, %divisor
  ret i32 %q
}

; for: udiv, srem
define i64 @divide_wide(i64 %a, i64 %b) {
  %positive = lshr i64 %b, 1
  %divisor = or i64 %positive, 1
  %q = $ i64 %a, %divisor
  ret i64 %q
}

define i32 @divide_24_bits(i32 %a, i32 %b) {
  %dividend = and i32 %a, 16777215
  %narrow = and i32 %b, 4095
  %divisor = add i32 %narrow, 1
  %q = udiv i32 %dividend, %divisor
  ret i32 %q
}

; ulp: 2
; for: exp2, log2
define half @half_function(half %a) {
  %r = call half @llvm.$(half %a)
  ret half %r
}

; Where denormals are flushed, `v_mad_f32` rounds as a product and a sum do.
define float @product_and_sum_flushing(float %a, float %b, float %c) "denormal-fp-math-f32"="preserve-sign" {
  %p = fmul float %a, %b
  %s = fadd float %p, %c
  ret float %s
}

; for: minnum, maxnum, minimum, maximum
define float @extreme(float %a, float %b) {
  %r = call float @llvm.$(float %a, float %b)
  ret float %r
}

; The clamp bit turns a NaN into zero.
define float @clamp(float %a, float %b) {
  %s = fadd float %a, %b
  %low = call float @llvm.maxnum(float %s, float 0.0)
  %r = call float @llvm.minnum(float %low, float 1.0)
  ret float %r
}

; Output modifiers work where denormals are flushed and IEEE mode is off.
define float @doubled(float %a, float %b) "denormal-fp-math-f32"="preserve-sign" "amdgpu-ieee"="false" {
  %p = fmul nsz float %a, %b
  %r = fmul nsz float %p, 2.0
  %signless = fadd float %r, 0.0
  ret float %signless
}

; Packing halves keeps every bit of them.
define i32 @pack_halves(half %a, half %b) {
  %negative = fneg half %b
  %low = insertelement <2 x half> poison, half %a, i32 0
  %both = insertelement <2 x half> %low, half %negative, i32 1
  %bits = bitcast <2 x half> %both to i32
  ret i32 %bits
}

; A mixed product rounds once to single precision, and then to half.
define half @mixed_precision(half %a, half %b, float %c) {
  %x = fpext half %a to float
  %y = fpext half %b to float
  %s = call float @llvm.fma(float %x, float %y, float %c)
  %r = fptrunc float %s to half
  ret half %r
}

; for: half, float
define <2 x $> @crossed_pair(<2 x $> %a, <2 x $> %b) {
  %swapped = shufflevector <2 x $> %b, <2 x $> poison, <2 x i32> <i32 1, i32 0>
  %r = fsub <2 x $> %a, %swapped
  ret <2 x $> %r
}

; SDWA picks a part of a register, and extends it.
define i32 @parts_of_words(i32 %a, i32 %b) {
  %high = ashr i32 %a, 16
  %shifted = lshr i32 %b, 8
  %byte = and i32 %shifted, 255
  %r = sub i32 %high, %byte
  ret i32 %r
}

; A quad's permutation, shifts and a rotation of a row, and its two mirrors.
; for: 27, 259, 277, 295, 320, 321
define i32 @dpp(i32 %old, i32 %a) {
  %r = call i32 @llvm.amdgcn.update.dpp(i32 %old, i32 %a, i32 $, i32 13, i32 7, i1 false)
  %zeroed = call i32 @llvm.amdgcn.update.dpp(i32 %old, i32 %a, i32 $, i32 15, i32 15, i1 true)
  %s = add i32 %r, %zeroed
  ret i32 %s
}

; needs: dpp-wave-shifts
; for: 304, 308, 312, 316, 322, 323
define i32 @dpp_across_rows(i32 %old, i32 %a) {
  %r = call i32 @llvm.amdgcn.update.dpp(i32 %old, i32 %a, i32 $, i32 10, i32 15, i1 false)
  ret i32 %r
}

; needs: gfx10-insts
; for: 339, 357
define i32 @dpp_share(i32 %old, i32 %a) {
  %r = call i32 @llvm.amdgcn.update.dpp(i32 %old, i32 %a, i32 $, i32 15, i32 15, i1 false)
  ret i32 %r
}

; for: 32795, 1055, 8287
define i32 @swizzle(i32 %a) {
  %r = call i32 @llvm.amdgcn.ds.swizzle(i32 %a, i32 $)
  ret i32 %r
}

define i32 @permute_backwards(i32 %address, i32 %a) {
  %r = call i32 @llvm.amdgcn.ds.bpermute(i32 %address, i32 %a)
  ret i32 %r
}

; needs: gfx950-insts
; for: tr4.b64, tr8.b64
define <2 x i32> @transposing_read(<2 x i32> %a) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr <2 x i32>, ptr addrspace(3) @rows, i32 %lane
  store <2 x i32> %a, ptr addrspace(3) %p
  fence syncscope("workgroup") acq_rel
  %r = call <2 x i32> @llvm.amdgcn.ds.read.$(ptr addrspace(3) %p)
  ret <2 x i32> %r
}
@rows = internal addrspace(3) global [64 x <2 x i32>] poison

; needs: gfx950-insts
define <4 x i16> @transposing_read_of_halves(<4 x i16> %a) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr <4 x i16>, ptr addrspace(3) @rows, i32 %lane
  store <4 x i16> %a, ptr addrspace(3) %p
  fence syncscope("workgroup") acq_rel
  %r = call <4 x i16> @llvm.amdgcn.ds.read.tr16.b64(ptr addrspace(3) %p)
  ret <4 x i16> %r
}
@rows = internal addrspace(3) global [64 x <4 x i16>] poison

; needs: gfx12-insts
define <8 x i16> @transposing_load(ptr addrspace(1) %p) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %q = getelementptr <8 x i16>, ptr addrspace(1) %p, i32 %lane
  %r = call <8 x i16> @llvm.amdgcn.global.load.tr.b128(ptr addrspace(1) %q)
  ret <8 x i16> %r
}

; needs: gfx12-insts
define <2 x i32> @transposing_load_of_bytes(ptr addrspace(1) %p) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %q = getelementptr <2 x i32>, ptr addrspace(1) %p, i32 %lane
  %r = call <2 x i32> @llvm.amdgcn.global.load.tr.b64(ptr addrspace(1) %q)
  ret <2 x i32> %r
}

; The sum of a 32-bit offset and a negative constant, at any alignment.
define <3 x i32> @unaligned_load(ptr addrspace(1) %p, i32 %a) {
  %small = and i32 %a, 4095
  %offset = or i32 %small, 4096
  %q = getelementptr i8, ptr addrspace(1) %p, i32 %offset
  %back = getelementptr i8, ptr addrspace(1) %q, i32 -2047
  %r = load <3 x i32>, ptr addrspace(1) %back, align 1
  ret <3 x i32> %r
}

; A load into one half of a register keeps the other, unless the processor has SRAM ECC.
define <2 x i16> @load_into_a_half(ptr addrspace(1) %p, <2 x i16> %old, i32 %a) {
  %index = and i32 %a, 255
  %q = getelementptr i16, ptr addrspace(1) %p, i32 %index
  %half = load i16, ptr addrspace(1) %q
  %r = insertelement <2 x i16> %old, i16 %half, i32 1
  ret <2 x i16> %r
}

; A raw buffer's range covers the register's offset and the constant together, a dword at a time.
; needs: !gfx10-insts
define <4 x i32> @buffer_range(ptr addrspace(1) %p, i32 %a) {
  %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc(ptr addrspace(1) %p, i16 0, i64 200, i32 159744)
  %small = and i32 %a, 252
  %offset = add i32 %small, 20
  %r = call <4 x i32> @llvm.amdgcn.raw.ptr.buffer.load(ptr addrspace(8) %buffer, i32 %offset, i32 0, i32 0)
  ret <4 x i32> %r
}

; needs: gfx10-insts
define <4 x i32> @buffer_range(ptr addrspace(1) %p, i32 %a) {
  %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc(ptr addrspace(1) %p, i16 0, i64 200, i32 822243328)
  %small = and i32 %a, 252
  %offset = add i32 %small, 20
  %r = call <4 x i32> @llvm.amdgcn.raw.ptr.buffer.load(ptr addrspace(8) %buffer, i32 %offset, i32 0, i32 0)
  ret <4 x i32> %r
}

; Scratch memory and LDS, reached through their apertures.
define i32 @apertures(i32 %a, i32 %b) {
  %array = alloca [64 x i32], addrspace(5)
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %index = and i32 %a, 63
  %private = getelementptr i32, ptr addrspace(5) %array, i32 %index
  %local = getelementptr i32, ptr addrspace(3) @words, i32 %lane
  store volatile i32 %a, ptr addrspace(5) %private
  store volatile i32 %b, ptr addrspace(3) %local
  %x = addrspacecast ptr addrspace(5) %private to ptr
  %y = addrspacecast ptr addrspace(3) %local to ptr
  %choice = icmp slt i32 %a, %b
  %p = select i1 %choice, ptr %x, ptr %y
  %r = load volatile i32, ptr %p
  ret i32 %r
}
@words = internal addrspace(3) global [64 x i32] poison

; What float atomics do with denormals, zeros and NaNs.
; for: fadd, fmin, fmax
define float @local_atomic(float %a, float %b) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr float, ptr addrspace(3) @floats, i32 %lane
  store volatile float %a, ptr addrspace(3) %p
  %old = atomicrmw $ ptr addrspace(3) %p, float %b monotonic
  %r = load volatile float, ptr addrspace(3) %p
  ret float %r
}
@floats = internal addrspace(3) global [64 x float] poison

; for: fadd, fmin, fmax
define float @global_atomic(ptr addrspace(1) %all, float %a, float %b) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %p = getelementptr [64 x float], ptr addrspace(1) %all, i32 %group, i32 %lane
  store atomic float %a, ptr addrspace(1) %p syncscope("agent") seq_cst, align 4
  %old = atomicrmw $ ptr addrspace(1) %p, float %b syncscope("agent") seq_cst, !amdgpu.no.fine.grained.memory !0
  %r = load atomic float, ptr addrspace(1) %p syncscope("agent") seq_cst, align 4
  ret float %r
}
!0 = !{}
