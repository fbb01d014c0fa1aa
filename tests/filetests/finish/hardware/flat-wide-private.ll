; gfx803: a flat access of several words cannot address private memory, where each lane's words lie
; apart. One that may reach it must move a word at a time.
; Source: LLVM's GCNSubtarget::hasMultiDwordFlatScratchAddressing, and llc-22's output.
; RUN: finish --mcpu gfx803
; RUN: finish --mcpu gfx900
target triple = "amdgcn-amd-amdhsa"

define <4 x i32> @read(ptr %anywhere) {
  %words = load <4 x i32>, ptr %anywhere, align 16
  ret <4 x i32> %words
}
