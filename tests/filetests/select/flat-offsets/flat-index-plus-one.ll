; %i may be -1 with %p at the start of LDS, so %p + 4*%i is not a usable base: the +4 must not become the
; immediate.
; RUN: select --mcpu gfx900

define i32 @flat_index_plus_one(ptr %p, i64 %i) {
  %j = add nsw i64 %i, 1
  %q = getelementptr inbounds i32, ptr %p, i64 %j
  %v = load i32, ptr %q, align 4
  ret i32 %v
}
