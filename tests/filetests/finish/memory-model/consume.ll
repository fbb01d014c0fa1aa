; The flag load has glc and stays in the loop; vmcnt 0 and an L1 invalidate come between it and the data load.
; RUN: finish --mcpu gfx900
; RUN: finish --mcpu gfx942
; RUN: finish --mcpu gfx1030

define i32 @consume(ptr addrspace(1) %data, ptr addrspace(1) %flag) {
entry:
  br label %spin
spin:
  %f = load atomic i32, ptr addrspace(1) %flag syncscope("agent") acquire, align 4
  %set = icmp ne i32 %f, 0
  br i1 %set, label %done, label %spin
done:
  %v = load i32, ptr addrspace(1) %data, align 4
  ret i32 %v
}
