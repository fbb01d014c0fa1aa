; Relocations. With -mtriple=amdgcn-amd-amdpal or amdgcn-mesa-mesa3d, every global
; address in code becomes an ABS32_LO and ABS32_HI pair instead. ld.lld-22 rejects those two
; relocation types, so remove @abs32_lo before linking with it.
; Counts are for whole functions under llc-22 -mcpu=gfx900, waits, s_nop and return included.
; RUN: finish --mcpu gfx900 --mtriple amdgcn-amd-amdhsa

target triple = "amdgcn-amd-amdhsa"

@near = protected addrspace(1) global [16 x i32] zeroinitializer, align 4
@far = external addrspace(1) global [16 x i32], align 4
@optional = extern_weak addrspace(1) global i32, align 4
@table = internal addrspace(4) constant [4 x i32] [i32 2, i32 3, i32 5, i32 7], align 4

; ABS64 with addend 8; the linker turns it into RELATIVE64.
@pointer = protected addrspace(1) global ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @near, i64 8), align 8

; ABS32: a 32-bit data word holding a symbol's value. The symbol must be absolute at link time.
@word = protected addrspace(1) global i32 ptrtoint (ptr addrspace(1) @setting to i32), align 4
@setting = external hidden addrspace(1) global i8

; REL32_LO and REL32_HI; each addend is the distance from the end of s_getpc_b64
; to that literal (4 and 12 when the three instructions are adjacent). [llc-22: 7 instructions]
define ptr addrspace(1) @rel32() {
  ret ptr addrspace(1) @near
}

; The result is @near + 40. If the 40 is folded, it is in both addends. [llc-22: 7 instructions]
define ptr addrspace(1) @rel32_offset() {
  ret ptr addrspace(1) getelementptr inbounds (i8, ptr addrspace(1) @near, i64 40)
}

; The table is in another section, so even a local symbol needs REL32_LO and REL32_HI.
; [llc-22: 11 instructions]
define i32 @rel32_constant(i64 inreg %i) {
  %q = getelementptr inbounds i32, ptr addrspace(4) @table, i64 %i
  %v = load i32, ptr addrspace(4) %q, align 4
  ret i32 %v
}

; GOTPCREL32_LO and GOTPCREL32_HI, then a 64-bit load of the address. [llc-22: 9 instructions]
define ptr addrspace(1) @got() {
  ret ptr addrspace(1) @far
}

; The 40 is added after the load and never to the GOT addends. [llc-22: 11 instructions]
define ptr addrspace(1) @got_offset() {
  ret ptr addrspace(1) getelementptr inbounds (i8, ptr addrspace(1) @far, i64 40)
}

; An undefined weak symbol may be null: it goes through the GOT and the compare stays.
; [llc-22: 10 instructions]
define i1 @got_weak() {
  %v = icmp ne ptr addrspace(1) @optional, null
  ret i1 %v
}

; ABS32_LO on a literal, with no s_getpc_b64. [llc-22: 3 instructions]
define i32 @abs32_lo() {
  %v = call i32 @llvm.amdgcn.reloc.constant(metadata !0)
  ret i32 %v
}

; Under amdpal: ABS32_LO (1) and ABS32_HI (2) on two literals, in Elf64_Rel records.
; Under amdhsa: the same as @rel32. [llc-22: 7 instructions]
define i64 @abs32_lo_hi() {
  %v = ptrtoint ptr addrspace(1) @near to i64
  ret i64 %v
}

; A hidden callee is reached by REL32_LO and REL32_HI, a preemptible one through the GOT.
; [llc-22: 38 instructions]
define amdgpu_kernel void @calls() {
  call void @hidden_callee()
  call void @external_callee()
  ret void
}

declare i32 @llvm.amdgcn.reloc.constant(metadata)

declare hidden void @hidden_callee()
declare void @external_callee()

!0 = !{!"patched_value"}
