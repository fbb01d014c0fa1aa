; One ds_read2_b32; its offsets count dwords (1 and 255).
; RUN: select --mcpu gfx900

define i32 @lds_read2(ptr addrspace(3) %p) {
  %a = getelementptr inbounds i32, ptr addrspace(3) %p, i32 1
  %b = getelementptr inbounds i32, ptr addrspace(3) %p, i32 255
  %x = load i32, ptr addrspace(3) %a, align 4
  %y = load i32, ptr addrspace(3) %b, align 4
  %v = add i32 %x, %y
  ret i32 %v
}
