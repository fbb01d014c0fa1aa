; The dead test reads the byte before its load becomes one that extends the sign.
define amdgpu_kernel void @sign(ptr addrspace(1) %out, ptr addrspace(1) %in) {
entry:
  %byte = load i8, ptr addrspace(1) %in
  %top = ashr i8 %byte, 5
  %bit = and i8 %top, 1
  %clear = icmp eq i8 %bit, 0
  br i1 %clear, label %empty, label %end
empty:
  br label %end
end:
  store i8 %top, ptr addrspace(1) %out, align 2
  %next = getelementptr i8, ptr addrspace(1) %out, i64 1
  store i8 0, ptr addrspace(1) %next
  ret void
}
