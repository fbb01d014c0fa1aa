; The MUBUF immediate is unsigned: -16 needs an add, and must not go in soffset.
; RUN: select --mcpu gfx900

define i32 @scratch_negative(ptr addrspace(5) %p) {
  %q = getelementptr inbounds i8, ptr addrspace(5) %p, i32 -16
  %v = load i32, ptr addrspace(5) %q, align 4
  ret i32 %v
}
