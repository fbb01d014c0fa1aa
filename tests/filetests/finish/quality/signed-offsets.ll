; A uniform base plus the sign extension of an index and a constant shares one address.
; RUN: finish --mcpu gfx900
target triple = "amdgcn-mesa-mesa3d"

define amdgpu_cs void @main(ptr addrspace(1) inreg %base, i32 %id, i32 %x) {
  %row = shl i32 %id, 6
  %first = add i32 %row, 128
  %second = add i32 %row, 140
  %third = add i32 %row, 156
  %wide1 = sext i32 %first to i64
  %wide2 = sext i32 %second to i64
  %wide3 = sext i32 %third to i64
  %p1 = getelementptr i8, ptr addrspace(1) %base, i64 %wide1
  %p2 = getelementptr i8, ptr addrspace(1) %base, i64 %wide2
  %p3 = getelementptr i8, ptr addrspace(1) %base, i64 %wide3
  store i32 %x, ptr addrspace(1) %p1
  store i32 %x, ptr addrspace(1) %p2
  store i32 %x, ptr addrspace(1) %p3
  ret void
}
