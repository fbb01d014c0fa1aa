; A branch on a constant variable loses its other arm; one on a writable variable does not.
; RUN: lower --mcpu gfx900

@fixed = internal addrspace(1) constant [2 x i16] [i16 1, i16 900]
@writable = internal addrspace(1) global [2 x i16] [i16 1, i16 900]

define void @on_fixed() {
  %at = getelementptr i8, ptr addrspace(1) @fixed, i64 2
  %v = load i16, ptr addrspace(1) %at
  %new = icmp ugt i16 %v, 999
  br i1 %new, label %arm, label %end
arm:
  call void @llvm.trap()
  br label %end
end:
  ret void
}

define void @on_writable() {
  %at = getelementptr i8, ptr addrspace(1) @writable, i64 2
  %v = load i16, ptr addrspace(1) %at
  %new = icmp ugt i16 %v, 999
  br i1 %new, label %arm, label %end
arm:
  call void @llvm.trap()
  br label %end
end:
  ret void
}
