; 4096 does not fit. The register part and the immediate are both >= 0 and sum to 4096.
; RUN: select --mcpu gfx900

define i32 @flat_first_too_large(ptr %p) {
  %q = getelementptr inbounds i8, ptr %p, i64 4096
  %v = load i32, ptr %q, align 4
  ret i32 %v
}
