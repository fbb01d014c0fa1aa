; The high half of the constant must reach the high half of the register.
; RUN: select --mcpu gfx900

define i32 @flat_beyond_32_bits(ptr %p) {
  %q = getelementptr inbounds i8, ptr %p, i64 4294967304
  %v = load i32, ptr %q, align 4
  ret i32 %v
}
