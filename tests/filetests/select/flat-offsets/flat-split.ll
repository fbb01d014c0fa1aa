; Split with both parts >= 0. Rounding the register part up (8192 and -4) is wrong.
; RUN: select --mcpu gfx900

define i32 @flat_split(ptr %p) {
  %q = getelementptr inbounds i8, ptr %p, i64 8188
  %v = load i32, ptr %q, align 4
  ret i32 %v
}
