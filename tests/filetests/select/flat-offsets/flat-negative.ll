; The immediate is unsigned, so it must be 0: -4096 in the register with +4092 in the immediate could leave the
; aperture.
; RUN: select --mcpu gfx900

define i32 @flat_negative(ptr %p) {
  %q = getelementptr inbounds i8, ptr %p, i64 -4
  %v = load i32, ptr %q, align 4
  ret i32 %v
}
