; A flat offset is folded only where it works: not on gfx803 or gfx1010, up to 2047 on gfx1030, and up to 4095
; on gfx942.
; RUN: select --mcpu gfx803
; RUN: select --mcpu gfx1010
; RUN: select --mcpu gfx1030
; RUN: select --mcpu gfx942

define i32 @at_16(ptr %p) {
  %q = getelementptr inbounds i8, ptr %p, i64 16
  %x = load i32, ptr %q
  ret i32 %x
}

define i32 @at_2044(ptr %p) {
  %q = getelementptr inbounds i8, ptr %p, i64 2044
  %x = load i32, ptr %q
  ret i32 %x
}

define i32 @at_2052(ptr %p) {
  %q = getelementptr inbounds i8, ptr %p, i64 2052
  %x = load i32, ptr %q
  ret i32 %x
}

define i32 @at_4092(ptr %p) {
  %q = getelementptr inbounds i8, ptr %p, i64 4092
  %x = load i32, ptr %q
  ret i32 %x
}
