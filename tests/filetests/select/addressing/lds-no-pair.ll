; Dwords 0 and 257 fit neither paired form: two reads.
; RUN: select --mcpu gfx900

define i32 @lds_no_pair(ptr addrspace(3) %p) {
  %a = getelementptr inbounds i32, ptr addrspace(3) %p, i32 0
  %b = getelementptr inbounds i32, ptr addrspace(3) %p, i32 257
  %x = load i32, ptr addrspace(3) %a, align 4
  %y = load i32, ptr addrspace(3) %b, align 4
  %v = add i32 %x, %y
  ret i32 %v
}
