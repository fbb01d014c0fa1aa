; Both steps are inbounds and the constant comes last: 16 is the immediate.
; RUN: select --mcpu gfx900

define i32 @flat_index_then_field(ptr %p, i64 %i) {
  %e = getelementptr inbounds i8, ptr %p, i64 %i
  %q = getelementptr inbounds i8, ptr %e, i64 16
  %v = load i32, ptr %q, align 4
  ret i32 %v
}
