; One ds_write2_b32, with %x at dword 2 and %y at dword 9.
; RUN: select --mcpu gfx900

define void @lds_write2(ptr addrspace(3) %p, i32 %x, i32 %y) {
  %a = getelementptr inbounds i32, ptr addrspace(3) %p, i32 2
  %b = getelementptr inbounds i32, ptr addrspace(3) %p, i32 9
  store i32 %x, ptr addrspace(3) %a, align 4
  store i32 %y, ptr addrspace(3) %b, align 4
  ret void
}
