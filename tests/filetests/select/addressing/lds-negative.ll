; The DS immediate is unsigned: -4 needs an add.
; RUN: select --mcpu gfx900

define i32 @lds_negative(ptr addrspace(3) %p) {
  %q = getelementptr inbounds i8, ptr addrspace(3) %p, i32 -4
  %v = load i32, ptr addrspace(3) %q, align 4
  ret i32 %v
}
