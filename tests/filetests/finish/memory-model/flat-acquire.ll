; A flat load may hit LDS or memory: both counters are 0 before the invalidate.
; RUN: finish --mcpu gfx900

define i32 @flat_acquire(ptr %p) {
  %v = load atomic i32, ptr %p syncscope("agent") acquire, align 4
  ret i32 %v
}
