; As above: the register receives all of -5000 and the immediate is 0.
; RUN: select --mcpu gfx900

define i32 @flat_negative_large(ptr %p) {
  %q = getelementptr inbounds i8, ptr %p, i64 -5000
  %v = load i32, ptr %q, align 4
  ret i32 %v
}
