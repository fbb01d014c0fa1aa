; Any split that sums to -5000 with the immediate in -4096..4095 is right.
; RUN: select --mcpu gfx900

define i32 @global_negative_split(ptr addrspace(1) %p) {
  %q = getelementptr i8, ptr addrspace(1) %p, i64 -5000
  %v = load i32, ptr addrspace(1) %q, align 4
  ret i32 %v
}
