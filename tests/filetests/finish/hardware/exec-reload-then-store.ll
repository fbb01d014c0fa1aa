; gfx900, gfx90a and gfx942: where a spilled mask is reloaded by v_readlane_b32 straight into exec,
; five wait states must part that from a vector memory instruction. llc reloads into an SGPR and
; writes exec with a scalar instruction, which needs none. The assembly statement only forces the spill.
; Source: LLVM's GCNHazardRecognizer::checkVMEMHazards. AMD's kernels omit this wait after v_cmpx,
; which shows nothing about v_readlane_b32.
; RUN: finish --mcpu gfx900
; RUN: finish --mcpu gfx90a
; RUN: finish --mcpu gfx942
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @reloaded() {
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %small = icmp ult i32 %x, 9
  br i1 %small, label %then, label %end
then:
  call void asm sideeffect "", "~{s0},~{s1},~{s2},~{s3},~{s4},~{s5},~{s6},~{s7},~{s8},~{s9},~{s10},~{s11},~{s12},~{s13},~{s14},~{s15},~{s16},~{s17},~{s18},~{s19},~{s20},~{s21},~{s22},~{s23},~{s24},~{s25},~{s26},~{s27},~{s28},~{s29},~{s30},~{s31},~{s32},~{s33},~{s34},~{s35},~{s36},~{s37},~{s38},~{s39},~{s40},~{s41},~{s42},~{s43},~{s44},~{s45},~{s46},~{s47},~{s48},~{s49},~{s50},~{s51},~{s52},~{s53},~{s54},~{s55},~{s56},~{s57},~{s58},~{s59},~{s60},~{s61},~{s62},~{s63},~{s64},~{s65},~{s66},~{s67},~{s68},~{s69},~{s70},~{s71},~{s72},~{s73},~{s74},~{s75},~{s76},~{s77},~{s78},~{s79},~{s80},~{s81},~{s82},~{s83},~{s84},~{s85},~{s86},~{s87},~{s88},~{s89},~{s90},~{s91},~{s92},~{s93},~{s94},~{s95},~{s96},~{vcc}"()
  store volatile i32 %x, ptr addrspace(3) null
  br label %end
end:
  store i32 %x, ptr addrspace(1) inttoptr (i64 4096 to ptr addrspace(1))
  ret void
}
