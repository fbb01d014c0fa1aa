; Whole quad mode in pixel shaders. %prim goes in m0; %ij holds the barycentrics.
; Counts are for whole functions under llc-22 -mcpu=gfx900, waits, s_nop and return included.
; RUN: finish --mcpu gfx900

target triple = "amdgcn-amd-amdpal"

; Interpolation runs on whole quads; the export runs on the pixels live at entry only.
; [llc-22: 13 instructions]
define amdgpu_ps void @textured(<8 x i32> inreg %rsrc, <4 x i32> inreg %samp, i32 inreg %prim, <2 x float> %ij) {
  %i = extractelement <2 x float> %ij, i32 0
  %j = extractelement <2 x float> %ij, i32 1
  %s1 = call float @llvm.amdgcn.interp.p1(float %i, i32 0, i32 0, i32 %prim)
  %s = call float @llvm.amdgcn.interp.p2(float %s1, float %j, i32 0, i32 0, i32 %prim)
  %t1 = call float @llvm.amdgcn.interp.p1(float %i, i32 1, i32 0, i32 %prim)
  %t = call float @llvm.amdgcn.interp.p2(float %t1, float %j, i32 1, i32 0, i32 %prim)
  %c = call <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32.v8i32.v4i32(i32 15, float %s, float %t, <8 x i32> %rsrc, <4 x i32> %samp, i1 false, i32 0, i32 0)
  %c0 = extractelement <4 x float> %c, i32 0
  %c1 = extractelement <4 x float> %c, i32 1
  %c2 = extractelement <4 x float> %c, i32 2
  %c3 = extractelement <4 x float> %c, i32 3
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %c0, float %c1, float %c2, float %c3, i1 true, i1 true)
  ret void
}

; sample.lz takes no derivatives: exec is never widened. [llc-22: 10 instructions]
define amdgpu_ps void @explicit_lod(<8 x i32> inreg %rsrc, <4 x i32> inreg %samp, i32 inreg %prim, <2 x float> %ij) {
  %i = extractelement <2 x float> %ij, i32 0
  %j = extractelement <2 x float> %ij, i32 1
  %s1 = call float @llvm.amdgcn.interp.p1(float %i, i32 0, i32 0, i32 %prim)
  %s = call float @llvm.amdgcn.interp.p2(float %s1, float %j, i32 0, i32 0, i32 %prim)
  %t1 = call float @llvm.amdgcn.interp.p1(float %i, i32 1, i32 0, i32 %prim)
  %t = call float @llvm.amdgcn.interp.p2(float %t1, float %j, i32 1, i32 0, i32 %prim)
  %c = call <4 x float> @llvm.amdgcn.image.sample.lz.2d.v4f32.f32.v8i32.v4i32(i32 15, float %s, float %t, <8 x i32> %rsrc, <4 x i32> %samp, i1 false, i32 0, i32 0)
  %c0 = extractelement <4 x float> %c, i32 0
  %c1 = extractelement <4 x float> %c, i32 1
  %c2 = extractelement <4 x float> %c, i32 2
  %c3 = extractelement <4 x float> %c, i32 3
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %c0, float %c1, float %c2, float %c3, i1 true, i1 true)
  ret void
}

; The first sample feeds the second one's coordinates, so it runs on whole quads itself.
; [llc-22: 15 instructions]
define amdgpu_ps void @dependent_sample(<8 x i32> inreg %rsrc, <4 x i32> inreg %samp, i32 inreg %prim, <2 x float> %ij) {
  %i = extractelement <2 x float> %ij, i32 0
  %j = extractelement <2 x float> %ij, i32 1
  %s1 = call float @llvm.amdgcn.interp.p1(float %i, i32 0, i32 0, i32 %prim)
  %s = call float @llvm.amdgcn.interp.p2(float %s1, float %j, i32 0, i32 0, i32 %prim)
  %t1 = call float @llvm.amdgcn.interp.p1(float %i, i32 1, i32 0, i32 %prim)
  %t = call float @llvm.amdgcn.interp.p2(float %t1, float %j, i32 1, i32 0, i32 %prim)
  %a = call <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32.v8i32.v4i32(i32 15, float %s, float %t, <8 x i32> %rsrc, <4 x i32> %samp, i1 false, i32 0, i32 0)
  %a0 = extractelement <4 x float> %a, i32 0
  %a1 = extractelement <4 x float> %a, i32 1
  %c = call <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32.v8i32.v4i32(i32 15, float %a0, float %a1, <8 x i32> %rsrc, <4 x i32> %samp, i1 false, i32 0, i32 0)
  %c0 = extractelement <4 x float> %c, i32 0
  %c1 = extractelement <4 x float> %c, i32 1
  %c2 = extractelement <4 x float> %c, i32 2
  %c3 = extractelement <4 x float> %c, i32 3
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %c0, float %c1, float %c2, float %c3, i1 true, i1 true)
  ret void
}

; The store runs on live pixels only, and whole quads are back for the second sample's
; inputs. llc-22 FAILS this: its global store runs on whole quads. [llc-22: 30 instructions]
define amdgpu_ps void @global_store_between_samples(ptr addrspace(1) inreg %log, <8 x i32> inreg %rsrc, <4 x i32> inreg %samp, i32 inreg %prim, <2 x float> %ij) {
  %i = extractelement <2 x float> %ij, i32 0
  %j = extractelement <2 x float> %ij, i32 1
  %s1 = call float @llvm.amdgcn.interp.p1(float %i, i32 0, i32 0, i32 %prim)
  %s = call float @llvm.amdgcn.interp.p2(float %s1, float %j, i32 0, i32 0, i32 %prim)
  %t1 = call float @llvm.amdgcn.interp.p1(float %i, i32 1, i32 0, i32 %prim)
  %t = call float @llvm.amdgcn.interp.p2(float %t1, float %j, i32 1, i32 0, i32 %prim)
  %a = call <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32.v8i32.v4i32(i32 15, float %s, float %t, <8 x i32> %rsrc, <4 x i32> %samp, i1 false, i32 0, i32 0)
  %a0 = extractelement <4 x float> %a, i32 0
  %a1 = extractelement <4 x float> %a, i32 1
  store volatile float %a0, ptr addrspace(1) %log, align 4
  %u = fmul float %a1, %s
  %c = call <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32.v8i32.v4i32(i32 15, float %u, float %t, <8 x i32> %rsrc, <4 x i32> %samp, i1 false, i32 0, i32 0)
  %c0 = extractelement <4 x float> %c, i32 0
  %c1 = extractelement <4 x float> %c, i32 1
  %c2 = extractelement <4 x float> %c, i32 2
  %c3 = extractelement <4 x float> %c, i32 3
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %c0, float %c1, float %c2, float %c3, i1 true, i1 true)
  ret void
}

; The same with a buffer store, which llc-22 does keep to live pixels. [llc-22: 21 instructions]
define amdgpu_ps void @buffer_store_between_samples(ptr addrspace(8) inreg %log, <8 x i32> inreg %rsrc, <4 x i32> inreg %samp, i32 inreg %prim, <2 x float> %ij) {
  %i = extractelement <2 x float> %ij, i32 0
  %j = extractelement <2 x float> %ij, i32 1
  %s1 = call float @llvm.amdgcn.interp.p1(float %i, i32 0, i32 0, i32 %prim)
  %s = call float @llvm.amdgcn.interp.p2(float %s1, float %j, i32 0, i32 0, i32 %prim)
  %t1 = call float @llvm.amdgcn.interp.p1(float %i, i32 1, i32 0, i32 %prim)
  %t = call float @llvm.amdgcn.interp.p2(float %t1, float %j, i32 1, i32 0, i32 %prim)
  %a = call <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32.v8i32.v4i32(i32 15, float %s, float %t, <8 x i32> %rsrc, <4 x i32> %samp, i1 false, i32 0, i32 0)
  %a0 = extractelement <4 x float> %a, i32 0
  %a1 = extractelement <4 x float> %a, i32 1
  call void @llvm.amdgcn.raw.ptr.buffer.store.f32(float %a0, ptr addrspace(8) %log, i32 0, i32 0, i32 0)
  %back = call float @llvm.amdgcn.raw.ptr.buffer.load.f32(ptr addrspace(8) %log, i32 0, i32 0, i32 0)
  %u = fmul float %a1, %back
  %c = call <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32.v8i32.v4i32(i32 15, float %u, float %t, <8 x i32> %rsrc, <4 x i32> %samp, i1 false, i32 0, i32 0)
  %c0 = extractelement <4 x float> %c, i32 0
  %c1 = extractelement <4 x float> %c, i32 1
  %c2 = extractelement <4 x float> %c, i32 2
  %c3 = extractelement <4 x float> %c, i32 3
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %c0, float %c1, float %c2, float %c3, i1 true, i1 true)
  ret void
}

; Pixels with alpha < 0.5 (or NaN) are not exported. If none is left, the wave
; still makes one export with done set before it ends. [llc-22: 20 instructions]
define amdgpu_ps void @alpha_test(<8 x i32> inreg %rsrc, <4 x i32> inreg %samp, i32 inreg %prim, <2 x float> %ij) {
  %i = extractelement <2 x float> %ij, i32 0
  %j = extractelement <2 x float> %ij, i32 1
  %s1 = call float @llvm.amdgcn.interp.p1(float %i, i32 0, i32 0, i32 %prim)
  %s = call float @llvm.amdgcn.interp.p2(float %s1, float %j, i32 0, i32 0, i32 %prim)
  %t1 = call float @llvm.amdgcn.interp.p1(float %i, i32 1, i32 0, i32 %prim)
  %t = call float @llvm.amdgcn.interp.p2(float %t1, float %j, i32 1, i32 0, i32 %prim)
  %c = call <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32.v8i32.v4i32(i32 15, float %s, float %t, <8 x i32> %rsrc, <4 x i32> %samp, i1 false, i32 0, i32 0)
  %c0 = extractelement <4 x float> %c, i32 0
  %c1 = extractelement <4 x float> %c, i32 1
  %c2 = extractelement <4 x float> %c, i32 2
  %c3 = extractelement <4 x float> %c, i32 3
  %opaque = fcmp oge float %c3, 0.5
  call void @llvm.amdgcn.kill(i1 %opaque)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %c0, float %c1, float %c2, float %c3, i1 true, i1 true)
  ret void
}

; Demoted pixels keep computing %u for their quad's derivatives but are not exported.
; [llc-22: 23 instructions]
define amdgpu_ps void @demote_then_sample(<8 x i32> inreg %rsrc, <4 x i32> inreg %samp, i32 inreg %prim, <2 x float> %ij) {
  %i = extractelement <2 x float> %ij, i32 0
  %j = extractelement <2 x float> %ij, i32 1
  %s1 = call float @llvm.amdgcn.interp.p1(float %i, i32 0, i32 0, i32 %prim)
  %s = call float @llvm.amdgcn.interp.p2(float %s1, float %j, i32 0, i32 0, i32 %prim)
  %t1 = call float @llvm.amdgcn.interp.p1(float %i, i32 1, i32 0, i32 %prim)
  %t = call float @llvm.amdgcn.interp.p2(float %t1, float %j, i32 1, i32 0, i32 %prim)
  %inside = fcmp ogt float %s, 0.0
  call void @llvm.amdgcn.wqm.demote(i1 %inside)
  %u = fmul float %s, %t
  %c = call <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32.v8i32.v4i32(i32 15, float %u, float %t, <8 x i32> %rsrc, <4 x i32> %samp, i1 false, i32 0, i32 0)
  %c0 = extractelement <4 x float> %c, i32 0
  %c1 = extractelement <4 x float> %c, i32 1
  %c2 = extractelement <4 x float> %c, i32 2
  %c3 = extractelement <4 x float> %c, i32 3
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %c0, float %c1, float %c2, float %c3, i1 true, i1 true)
  ret void
}

; Pixels killed inside the branch stay dead when exec is restored at the join.
; [llc-22: 23 instructions]
define amdgpu_ps void @kill_in_branch(<8 x i32> inreg %rsrc, <4 x i32> inreg %samp, i32 inreg %prim, <2 x float> %ij) {
entry:
  %i = extractelement <2 x float> %ij, i32 0
  %j = extractelement <2 x float> %ij, i32 1
  %s1 = call float @llvm.amdgcn.interp.p1(float %i, i32 0, i32 0, i32 %prim)
  %s = call float @llvm.amdgcn.interp.p2(float %s1, float %j, i32 0, i32 0, i32 %prim)
  %t1 = call float @llvm.amdgcn.interp.p1(float %i, i32 1, i32 0, i32 %prim)
  %t = call float @llvm.amdgcn.interp.p2(float %t1, float %j, i32 1, i32 0, i32 %prim)
  %left = fcmp olt float %s, 0.25
  br i1 %left, label %test, label %join
test:
  %high = fcmp ogt float %t, 0.5
  call void @llvm.amdgcn.kill(i1 %high)
  br label %join
join:
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %s, float %t, float 0.0, float 1.0, i1 true, i1 true)
  ret void
}

; A horizontal derivative from two quad permutes: %s and both permutes run on whole quads.
; [llc-22: 16 instructions]
define amdgpu_ps void @derivative_x(<8 x i32> inreg %rsrc, <4 x i32> inreg %samp, i32 inreg %prim, <2 x float> %ij) {
  %i = extractelement <2 x float> %ij, i32 0
  %j = extractelement <2 x float> %ij, i32 1
  %s1 = call float @llvm.amdgcn.interp.p1(float %i, i32 0, i32 0, i32 %prim)
  %s = call float @llvm.amdgcn.interp.p2(float %s1, float %j, i32 0, i32 0, i32 %prim)
  %t1 = call float @llvm.amdgcn.interp.p1(float %i, i32 1, i32 0, i32 %prim)
  %t = call float @llvm.amdgcn.interp.p2(float %t1, float %j, i32 1, i32 0, i32 %prim)
  %bits = bitcast float %s to i32
  %lb = call i32 @llvm.amdgcn.update.dpp.i32(i32 poison, i32 %bits, i32 160, i32 15, i32 15, i1 true)
  %rb = call i32 @llvm.amdgcn.update.dpp.i32(i32 poison, i32 %bits, i32 245, i32 15, i32 15, i1 true)
  %l = bitcast i32 %lb to float
  %r = bitcast i32 %rb to float
  %diff = fsub float %r, %l
  %dx = call float @llvm.amdgcn.wqm.f32(float %diff)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %dx, float %t, float 0.0, float 1.0, i1 true, i1 true)
  ret void
}

declare void @llvm.amdgcn.exp.f32(i32 immarg, i32 immarg, float, float, float, float, i1 immarg, i1 immarg)
declare <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32.v8i32.v4i32(i32 immarg, float, float, <8 x i32>, <4 x i32>, i1 immarg, i32 immarg, i32 immarg)
declare <4 x float> @llvm.amdgcn.image.sample.lz.2d.v4f32.f32.v8i32.v4i32(i32 immarg, float, float, <8 x i32>, <4 x i32>, i1 immarg, i32 immarg, i32 immarg)
declare float @llvm.amdgcn.interp.p1(float, i32 immarg, i32 immarg, i32)
declare float @llvm.amdgcn.interp.p2(float, float, i32 immarg, i32 immarg, i32)
declare void @llvm.amdgcn.kill(i1)
declare float @llvm.amdgcn.raw.ptr.buffer.load.f32(ptr addrspace(8) readonly captures(none), i32, i32, i32 immarg)
declare void @llvm.amdgcn.raw.ptr.buffer.store.f32(float, ptr addrspace(8) writeonly captures(none), i32, i32, i32 immarg)
declare i32 @llvm.amdgcn.update.dpp.i32(i32, i32, i32 immarg, i32 immarg, i32 immarg, i1 immarg)
declare void @llvm.amdgcn.wqm.demote(i1)
declare float @llvm.amdgcn.wqm.f32(float)
