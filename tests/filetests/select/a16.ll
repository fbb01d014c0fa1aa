; 16-bit image addresses. (x,y) is one dword with x in the low half; _ is a free half.
; llc-22 never narrows by itself; opt-22 -passes=instcombine narrows exactly the narrow_* functions.
; Counts are for whole functions under llc-22 -mcpu=gfx900, waits, s_nop and return included.
; RUN: select --mcpu gfx900

target triple = "amdgcn-amd-amdpal"

; a16 set; address is (s,_). [llc-22: 5 instructions]
define amdgpu_ps <4 x float> @sample_1d(<8 x i32> inreg %rsrc, <4 x i32> inreg %samp, half %s) {
  %v = call <4 x float> @llvm.amdgcn.image.sample.1d.v4f32.f16.v8i32.v4i32(i32 15, half %s, <8 x i32> %rsrc, <4 x i32> %samp, i1 false, i32 0, i32 0)
  ret <4 x float> %v
}

; a16 set; address is (s,t). [llc-22: 7 instructions]
define amdgpu_ps <4 x float> @sample_2d(<8 x i32> inreg %rsrc, <4 x i32> inreg %samp, half %s, half %t) {
  %v = call <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f16.v8i32.v4i32(i32 15, half %s, half %t, <8 x i32> %rsrc, <4 x i32> %samp, i1 false, i32 0, i32 0)
  ret <4 x float> %v
}

; a16 set; address is (s,t) (r,_). [llc-22: 7 instructions]
define amdgpu_ps <4 x float> @sample_3d(<8 x i32> inreg %rsrc, <4 x i32> inreg %samp, half %s, half %t, half %r) {
  %v = call <4 x float> @llvm.amdgcn.image.sample.3d.v4f32.f16.v8i32.v4i32(i32 15, half %s, half %t, half %r, <8 x i32> %rsrc, <4 x i32> %samp, i1 false, i32 0, i32 0)
  ret <4 x float> %v
}

; The lod shares a dword with the last coordinate: (s,t) (face,lod). [llc-22: 5 instructions]
define amdgpu_ps <4 x float> @sample_l_cube(<8 x i32> inreg %rsrc, <4 x i32> inreg %samp, half %s, half %t, half %face, half %lod) {
  %v = call <4 x float> @llvm.amdgcn.image.sample.l.cube.v4f32.f16.v8i32.v4i32(i32 15, half %s, half %t, half %face, half %lod, <8 x i32> %rsrc, <4 x i32> %samp, i1 false, i32 0, i32 0)
  ret <4 x float> %v
}

; Offset and compare stay 32-bit and the bias is alone: offset (bias,_) z (s,t) (clamp,_).
; [llc-22: 11 instructions]
define amdgpu_ps <4 x float> @sample_c_b_cl_o_2d(<8 x i32> inreg %rsrc, <4 x i32> inreg %samp, i32 %offset, half %bias, float %z, half %s, half %t, half %clamp) {
  %v = call <4 x float> @llvm.amdgcn.image.sample.c.b.cl.o.2d.v4f32.f16.f16.v8i32.v4i32(i32 15, i32 %offset, half %bias, float %z, half %s, half %t, half %clamp, <8 x i32> %rsrc, <4 x i32> %samp, i1 false, i32 0, i32 0)
  ret <4 x float> %v
}

; The two 1D gradients do not share a dword: (dsdh,_) (dsdv,_) (s,_). [llc-22: 2 instructions]
define amdgpu_ps <4 x float> @sample_d_1d(<8 x i32> inreg %rsrc, <4 x i32> inreg %samp, half %dsdh, half %dsdv, half %s) {
  %v = call <4 x float> @llvm.amdgcn.image.sample.d.1d.v4f32.f16.f16.v8i32.v4i32(i32 15, half %dsdh, half %dsdv, half %s, <8 x i32> %rsrc, <4 x i32> %samp, i1 false, i32 0, i32 0)
  ret <4 x float> %v
}

; Address is (dsdh,dtdh) (dsdv,dtdv) (s,t). [llc-22: 6 instructions]
define amdgpu_ps <4 x float> @sample_d_2d(<8 x i32> inreg %rsrc, <4 x i32> inreg %samp, half %dsdh, half %dtdh, half %dsdv, half %dtdv, half %s, half %t) {
  %v = call <4 x float> @llvm.amdgcn.image.sample.d.2d.v4f32.f16.f16.v8i32.v4i32(i32 15, half %dsdh, half %dtdh, half %dsdv, half %dtdv, half %s, half %t, <8 x i32> %rsrc, <4 x i32> %samp, i1 false, i32 0, i32 0)
  ret <4 x float> %v
}

; Each gradient direction is padded: (dsdh,dtdh) (drdh,_) (dsdv,dtdv) (drdv,_) (s,t) (r,clamp).
; [llc-22: 10 instructions]
define amdgpu_ps <4 x float> @sample_d_cl_3d(<8 x i32> inreg %rsrc, <4 x i32> inreg %samp, half %dsdh, half %dtdh, half %drdh, half %dsdv, half %dtdv, half %drdv, half %s, half %t, half %r, half %clamp) {
  %v = call <4 x float> @llvm.amdgcn.image.sample.d.cl.3d.v4f32.f16.f16.v8i32.v4i32(i32 15, half %dsdh, half %dtdh, half %drdh, half %dsdv, half %dtdv, half %drdv, half %s, half %t, half %r, half %clamp, <8 x i32> %rsrc, <4 x i32> %samp, i1 false, i32 0, i32 0)
  ret <4 x float> %v
}

; Already packed coordinates need no packing instruction. [llc-22: 2 instructions]
define amdgpu_ps <4 x float> @sample_lz_packed(<8 x i32> inreg %rsrc, <4 x i32> inreg %samp, <2 x half> %st) {
  %s = extractelement <2 x half> %st, i32 0
  %t = extractelement <2 x half> %st, i32 1
  %v = call <4 x float> @llvm.amdgcn.image.sample.lz.2d.v4f32.f16.v8i32.v4i32(i32 15, half %s, half %t, <8 x i32> %rsrc, <4 x i32> %samp, i1 false, i32 0, i32 0)
  ret <4 x float> %v
}

; a16 and d16 together: one address dword, two result dwords. [llc-22: 4 instructions]
define amdgpu_ps <4 x half> @sample_lz_d16(<8 x i32> inreg %rsrc, <4 x i32> inreg %samp, half %s, half %t) {
  %v = call <4 x half> @llvm.amdgcn.image.sample.lz.2d.v4f16.f16.v8i32.v4i32(i32 15, half %s, half %t, <8 x i32> %rsrc, <4 x i32> %samp, i1 false, i32 0, i32 0)
  ret <4 x half> %v
}

; a16 set; address is (s,t) (mip,_). [llc-22: 4 instructions]
define amdgpu_ps <4 x float> @load_mip_2d(<8 x i32> inreg %rsrc, i16 %s, i16 %t, i16 %mip) {
  %v = call <4 x float> @llvm.amdgcn.image.load.mip.2d.v4f32.i16.v8i32(i32 15, i16 %s, i16 %t, i16 %mip, <8 x i32> %rsrc, i32 0, i32 0)
  ret <4 x float> %v
}

; a16 and da set; address is (s,t) (slice,_). [llc-22: 4 instructions]
define amdgpu_ps void @store_2darray(<8 x i32> inreg %rsrc, <4 x float> %d, i16 %s, i16 %t, i16 %slice) {
  call void @llvm.amdgcn.image.store.2darray.v4f32.i16.v8i32(<4 x float> %d, i32 15, i16 %s, i16 %t, i16 %slice, <8 x i32> %rsrc, i32 0, i32 0)
  ret void
}

; Both coordinates are extended halves: may become (s,t) with no conversion.
; [llc-22: 7 instructions]
define amdgpu_ps <4 x float> @narrow_fpext(<8 x i32> inreg %rsrc, <4 x i32> inreg %samp, half %s, half %t) {
  %s32 = fpext half %s to float
  %t32 = fpext half %t to float
  %v = call <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32.v8i32.v4i32(i32 15, float %s32, float %t32, <8 x i32> %rsrc, <4 x i32> %samp, i1 false, i32 0, i32 0)
  ret <4 x float> %v
}

; 0.5 is exact in half: may become (s,0x3800). [llc-22: 7 instructions]
define amdgpu_ps <4 x float> @narrow_exact_constant(<8 x i32> inreg %rsrc, <4 x i32> inreg %samp, half %s) {
  %s32 = fpext half %s to float
  %v = call <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32.v8i32.v4i32(i32 15, float %s32, float 0.5, <8 x i32> %rsrc, <4 x i32> %samp, i1 false, i32 0, i32 0)
  ret <4 x float> %v
}

; The compare value never narrows and does not block the rest: z (s,t). [llc-22: 7 instructions]
define amdgpu_ps <4 x float> @narrow_with_compare(<8 x i32> inreg %rsrc, <4 x i32> inreg %samp, float %z, half %s, half %t) {
  %s32 = fpext half %s to float
  %t32 = fpext half %t to float
  %v = call <4 x float> @llvm.amdgcn.image.sample.c.2d.v4f32.f32.v8i32.v4i32(i32 15, float %z, float %s32, float %t32, <8 x i32> %rsrc, <4 x i32> %samp, i1 false, i32 0, i32 0)
  ret <4 x float> %v
}

; Zero-extended i16 coordinates: may become (s,t). [llc-22: 4 instructions]
define amdgpu_ps <4 x float> @narrow_zext(<8 x i32> inreg %rsrc, i16 %s, i16 %t) {
  %s32 = zext i16 %s to i32
  %t32 = zext i16 %t to i32
  %v = call <4 x float> @llvm.amdgcn.image.load.2d.v4f32.i32.v8i32(i32 15, i32 %s32, i32 %t32, <8 x i32> %rsrc, i32 0, i32 0)
  ret <4 x float> %v
}

; No a16: %t is a real f32, and one bit covers every coordinate. [llc-22: 6 instructions]
define amdgpu_ps <4 x float> @keep_mixed(<8 x i32> inreg %rsrc, <4 x i32> inreg %samp, half %s, float %t) {
  %s32 = fpext half %s to float
  %v = call <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32.v8i32.v4i32(i32 15, float %s32, float %t, <8 x i32> %rsrc, <4 x i32> %samp, i1 false, i32 0, i32 0)
  ret <4 x float> %v
}

; No a16: 2049.0 has no half representation. [llc-22: 7 instructions]
define amdgpu_ps <4 x float> @keep_inexact_constant(<8 x i32> inreg %rsrc, <4 x i32> inreg %samp, half %s) {
  %s32 = fpext half %s to float
  %v = call <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32.v8i32.v4i32(i32 15, float %s32, float 2049.0, <8 x i32> %rsrc, <4 x i32> %samp, i1 false, i32 0, i32 0)
  ret <4 x float> %v
}

; No a16: the f32 bias would have to narrow too. [llc-22: 7 instructions]
define amdgpu_ps <4 x float> @keep_f32_bias(<8 x i32> inreg %rsrc, <4 x i32> inreg %samp, float %bias, half %s, half %t) {
  %s32 = fpext half %s to float
  %t32 = fpext half %t to float
  %v = call <4 x float> @llvm.amdgcn.image.sample.b.2d.v4f32.f32.f32.v8i32.v4i32(i32 15, float %bias, float %s32, float %t32, <8 x i32> %rsrc, <4 x i32> %samp, i1 false, i32 0, i32 0)
  ret <4 x float> %v
}

; No a16: the f32 lod would have to narrow too. [llc-22: 4 instructions]
define amdgpu_ps <4 x float> @keep_f32_lod(<8 x i32> inreg %rsrc, <4 x i32> inreg %samp, half %s, half %t, float %lod) {
  %s32 = fpext half %s to float
  %t32 = fpext half %t to float
  %v = call <4 x float> @llvm.amdgcn.image.sample.l.2d.v4f32.f32.v8i32.v4i32(i32 15, float %s32, float %t32, float %lod, <8 x i32> %rsrc, <4 x i32> %samp, i1 false, i32 0, i32 0)
  ret <4 x float> %v
}

; No a16 on gfx9, where it covers gradients and coordinates together (gfx10 may use _g16).
; [llc-22: 4 instructions]
define amdgpu_ps <4 x float> @keep_only_gradients_half(<8 x i32> inreg %rsrc, <4 x i32> inreg %samp, half %dsdh, half %dsdv, float %s) {
  %dsdh32 = fpext half %dsdh to float
  %dsdv32 = fpext half %dsdv to float
  %v = call <4 x float> @llvm.amdgcn.image.sample.d.1d.v4f32.f32.f32.v8i32.v4i32(i32 15, float %dsdh32, float %dsdv32, float %s, <8 x i32> %rsrc, <4 x i32> %samp, i1 false, i32 0, i32 0)
  ret <4 x float> %v
}

; No a16: bfloat is 16 bits wide but is not half. [llc-22: 6 instructions]
define amdgpu_ps <4 x float> @keep_bfloat(<8 x i32> inreg %rsrc, <4 x i32> inreg %samp, i16 %bits) {
  %s = bitcast i16 %bits to bfloat
  %s32 = fpext bfloat %s to float
  %v = call <4 x float> @llvm.amdgcn.image.sample.1d.v4f32.f32.v8i32.v4i32(i32 15, float %s32, <8 x i32> %rsrc, <4 x i32> %samp, i1 false, i32 0, i32 0)
  ret <4 x float> %v
}

; No a16: 16-bit integer coordinates are unsigned, so -1 would turn into 65535.
; [llc-22: 4 instructions]
define amdgpu_ps <4 x float> @keep_sext(<8 x i32> inreg %rsrc, i16 %s, i16 %t) {
  %s32 = sext i16 %s to i32
  %t32 = sext i16 %t to i32
  %v = call <4 x float> @llvm.amdgcn.image.load.2d.v4f32.i32.v8i32(i32 15, i32 %s32, i32 %t32, <8 x i32> %rsrc, i32 0, i32 0)
  ret <4 x float> %v
}

; No a16: 65536 would wrap to row 0. [llc-22: 4 instructions]
define amdgpu_ps <4 x float> @keep_large_constant(<8 x i32> inreg %rsrc, i16 %s) {
  %s32 = zext i16 %s to i32
  %v = call <4 x float> @llvm.amdgcn.image.load.2d.v4f32.i32.v8i32(i32 15, i32 %s32, i32 65536, <8 x i32> %rsrc, i32 0, i32 0)
  ret <4 x float> %v
}

declare <4 x float> @llvm.amdgcn.image.load.2d.v4f32.i32.v8i32(i32 immarg, i32, i32, <8 x i32>, i32 immarg, i32 immarg)
declare <4 x float> @llvm.amdgcn.image.load.mip.2d.v4f32.i16.v8i32(i32 immarg, i16, i16, i16, <8 x i32>, i32 immarg, i32 immarg)
declare <4 x float> @llvm.amdgcn.image.sample.1d.v4f32.f16.v8i32.v4i32(i32 immarg, half, <8 x i32>, <4 x i32>, i1 immarg, i32 immarg, i32 immarg)
declare <4 x float> @llvm.amdgcn.image.sample.1d.v4f32.f32.v8i32.v4i32(i32 immarg, float, <8 x i32>, <4 x i32>, i1 immarg, i32 immarg, i32 immarg)
declare <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f16.v8i32.v4i32(i32 immarg, half, half, <8 x i32>, <4 x i32>, i1 immarg, i32 immarg, i32 immarg)
declare <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32.v8i32.v4i32(i32 immarg, float, float, <8 x i32>, <4 x i32>, i1 immarg, i32 immarg, i32 immarg)
declare <4 x float> @llvm.amdgcn.image.sample.3d.v4f32.f16.v8i32.v4i32(i32 immarg, half, half, half, <8 x i32>, <4 x i32>, i1 immarg, i32 immarg, i32 immarg)
declare <4 x float> @llvm.amdgcn.image.sample.b.2d.v4f32.f32.f32.v8i32.v4i32(i32 immarg, float, float, float, <8 x i32>, <4 x i32>, i1 immarg, i32 immarg, i32 immarg)
declare <4 x float> @llvm.amdgcn.image.sample.c.2d.v4f32.f32.v8i32.v4i32(i32 immarg, float, float, float, <8 x i32>, <4 x i32>, i1 immarg, i32 immarg, i32 immarg)
declare <4 x float> @llvm.amdgcn.image.sample.c.b.cl.o.2d.v4f32.f16.f16.v8i32.v4i32(i32 immarg, i32, half, float, half, half, half, <8 x i32>, <4 x i32>, i1 immarg, i32 immarg, i32 immarg)
declare <4 x float> @llvm.amdgcn.image.sample.d.1d.v4f32.f16.f16.v8i32.v4i32(i32 immarg, half, half, half, <8 x i32>, <4 x i32>, i1 immarg, i32 immarg, i32 immarg)
declare <4 x float> @llvm.amdgcn.image.sample.d.1d.v4f32.f32.f32.v8i32.v4i32(i32 immarg, float, float, float, <8 x i32>, <4 x i32>, i1 immarg, i32 immarg, i32 immarg)
declare <4 x float> @llvm.amdgcn.image.sample.d.2d.v4f32.f16.f16.v8i32.v4i32(i32 immarg, half, half, half, half, half, half, <8 x i32>, <4 x i32>, i1 immarg, i32 immarg, i32 immarg)
declare <4 x float> @llvm.amdgcn.image.sample.d.cl.3d.v4f32.f16.f16.v8i32.v4i32(i32 immarg, half, half, half, half, half, half, half, half, half, half, <8 x i32>, <4 x i32>, i1 immarg, i32 immarg, i32 immarg)
declare <4 x float> @llvm.amdgcn.image.sample.l.2d.v4f32.f32.v8i32.v4i32(i32 immarg, float, float, float, <8 x i32>, <4 x i32>, i1 immarg, i32 immarg, i32 immarg)
declare <4 x float> @llvm.amdgcn.image.sample.l.cube.v4f32.f16.v8i32.v4i32(i32 immarg, half, half, half, half, <8 x i32>, <4 x i32>, i1 immarg, i32 immarg, i32 immarg)
declare <4 x half> @llvm.amdgcn.image.sample.lz.2d.v4f16.f16.v8i32.v4i32(i32 immarg, half, half, <8 x i32>, <4 x i32>, i1 immarg, i32 immarg, i32 immarg)
declare <4 x float> @llvm.amdgcn.image.sample.lz.2d.v4f32.f16.v8i32.v4i32(i32 immarg, half, half, <8 x i32>, <4 x i32>, i1 immarg, i32 immarg, i32 immarg)
declare void @llvm.amdgcn.image.store.2darray.v4f32.i16.v8i32(<4 x float>, i32 immarg, i16, i16, i16, <8 x i32>, i32 immarg, i32 immarg)
