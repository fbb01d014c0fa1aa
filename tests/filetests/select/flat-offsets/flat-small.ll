; Inbounds and small: the whole constant is the immediate, with no add.
; RUN: select --mcpu gfx900

define i32 @flat_small(ptr %p) {
  %q = getelementptr inbounds i8, ptr %p, i64 16
  %v = load i32, ptr %q, align 4
  ret i32 %v
}
