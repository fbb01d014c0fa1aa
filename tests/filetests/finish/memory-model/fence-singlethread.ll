; No wait and no invalidate for the fence, but the load stays after both stores.
; RUN: finish --mcpu gfx900

define i32 @fence_singlethread(ptr addrspace(1) %g, ptr addrspace(1) %h, ptr addrspace(3) %l, i32 %x) {
  store i32 %x, ptr addrspace(1) %g, align 4
  store i32 %x, ptr addrspace(3) %l, align 4
  fence syncscope("singlethread") seq_cst
  %v = load i32, ptr addrspace(1) %h, align 4
  ret i32 %v
}
