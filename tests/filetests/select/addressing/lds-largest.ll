; 65535 is the largest DS immediate; no add, and no m0 set-up on gfx9.
; RUN: select --mcpu gfx900

define i8 @lds_largest(ptr addrspace(3) %p) {
  %q = getelementptr inbounds i8, ptr addrspace(3) %p, i32 65535
  %v = load i8, ptr addrspace(3) %q, align 1
  ret i8 %v
}
