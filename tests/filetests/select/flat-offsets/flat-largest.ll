; 4095 is the largest flat immediate on gfx9; no add.
; RUN: select --mcpu gfx900

define i8 @flat_largest(ptr %p) {
  %q = getelementptr inbounds i8, ptr %p, i64 4095
  %v = load i8, ptr %q, align 1
  ret i8 %v
}
