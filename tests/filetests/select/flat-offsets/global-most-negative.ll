; Global instructions have no aperture and a signed immediate: -4096 folds, inbounds or not.
; RUN: select --mcpu gfx900

define i32 @global_most_negative(ptr addrspace(1) %p) {
  %q = getelementptr i8, ptr addrspace(1) %p, i64 -4096
  %v = load i32, ptr addrspace(1) %q, align 4
  ret i32 %v
}
