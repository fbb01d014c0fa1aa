; A scalar load whose offsets sum to less than 0 is undefined: subtract from the base.
; RUN: select --mcpu gfx900

define i32 @smem_negative(ptr addrspace(4) inreg %p) {
  %q = getelementptr inbounds i8, ptr addrspace(4) %p, i64 -16
  %v = load i32, ptr addrspace(4) %q, align 4
  ret i32 %v
}
