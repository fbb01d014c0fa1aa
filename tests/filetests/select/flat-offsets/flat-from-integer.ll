; Integer arithmetic says nothing about objects: the immediate must be 0.
; RUN: select --mcpu gfx900

define i32 @flat_from_integer(i64 %a) {
  %b = add i64 %a, 16
  %q = inttoptr i64 %b to ptr
  %v = load i32, ptr %q, align 4
  ret i32 %v
}
