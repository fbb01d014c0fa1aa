; The 16 folds into the scratch access (on gfx803 only if the base is known >= 0).
; RUN: select --mcpu gfx900

define i32 @scratch_small(ptr addrspace(5) %p) {
  %q = getelementptr inbounds i8, ptr addrspace(5) %p, i32 16
  %v = load i32, ptr addrspace(5) %q, align 4
  ret i32 %v
}
