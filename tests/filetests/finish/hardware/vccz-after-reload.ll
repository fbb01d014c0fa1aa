; gfx803 to gfx942: writing vcc_lo and vcc_hi one at a time leaves the vccz flag as it was. So a
; condition that is reloaded from a spill needs a write to all of vcc, or a scalar comparison, before
; s_cbranch_vccz or s_cbranch_vccnz. The assembly statement only forces the spill; some fifty live
; uniform float comparisons do the same.
; Source: LLVM's GCNSubtarget::partialVCCWritesUpdateVCCZ, and its use in SIInsertWaitcnts.cpp.
; RUN: finish --mcpu gfx803
; RUN: finish --mcpu gfx900
; RUN: finish --mcpu gfx90a
; RUN: finish --mcpu gfx942
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @reloaded(float %a, float %b) {
  %less = fcmp olt float %a, %b
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %chosen = select i1 %less, i32 %id, i32 7
  store volatile i32 %chosen, ptr addrspace(3) null
  call void asm sideeffect "", "~{s0},~{s1},~{s2},~{s3},~{s4},~{s5},~{s6},~{s7},~{s8},~{s9},~{s10},~{s11},~{s12},~{s13},~{s14},~{s15},~{s16},~{s17},~{s18},~{s19},~{s20},~{s21},~{s22},~{s23},~{s24},~{s25},~{s26},~{s27},~{s28},~{s29},~{s30},~{s31},~{s32},~{s33},~{s34},~{s35},~{s36},~{s37},~{s38},~{s39},~{s40},~{s41},~{s42},~{s43},~{s44},~{s45},~{s46},~{s47},~{s48},~{s49},~{s50},~{s51},~{s52},~{s53},~{s54},~{s55},~{s56},~{s57},~{s58},~{s59},~{s60},~{s61},~{s62},~{s63},~{s64},~{s65},~{s66},~{s67},~{s68},~{s69},~{s70},~{s71},~{s72},~{s73},~{s74},~{s75},~{s76},~{s77},~{s78},~{s79},~{s80},~{s81},~{s82},~{s83},~{s84},~{s85},~{s86},~{s87},~{s88},~{s89},~{s90},~{s91},~{s92},~{s93},~{s94},~{s95},~{s96},~{vcc}"()
  br i1 %less, label %then, label %end
then:
  store volatile i32 1, ptr addrspace(3) null
  br label %end
end:
  ret void
}
