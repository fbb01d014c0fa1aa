; Without inbounds, %p may lie just below an aperture: the immediate must be 0.
; RUN: select --mcpu gfx900

define i32 @flat_not_inbounds(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 16
  %v = load i32, ptr %q, align 4
  ret i32 %v
}
