; Stores and atomics follow the load rules; the two accesses can share one 64-bit add.
; RUN: select --mcpu gfx900

define i32 @flat_store_and_atomic(ptr %p, i32 %x) {
  %a = getelementptr inbounds i8, ptr %p, i64 4100
  store i32 %x, ptr %a, align 4
  %b = getelementptr inbounds i8, ptr %p, i64 4200
  %v = atomicrmw add ptr %b, i32 %x syncscope("agent") monotonic, align 4
  ret i32 %v
}
