; The switch drops the only edge that made %b8 an entry of the tangle. Each phi keeps an argument for each edge.
; RUN: simplify-cfg --mcpu gfx900

target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) %in) {
b0:
  br i1 0, label %b4, label %b5
b4:
  switch i64 0, label %b7 [
    i64 109, label %b8
  ]
b5:
  %p123 = phi i32 [ 0, %b0 ], [ %p354, %b17 ]
  br label %b43
b7:
  %p162 = phi i32 [ 0, %b4 ], [ %p918, %b44 ]
  %p165 = phi i32 [ 0, %b4 ], [ %p921, %b44 ]
  br label %b9
b8:
  %p183 = phi i32 [ 0, %b4 ], [ %p204, %b9 ], [ %p960, %b67 ]
  %p186 = phi i32 [ 0, %b4 ], [ %p207, %b9 ], [ %p963, %b67 ]
  br label %b9
b9:
  %p204 = phi i32 [ %p162, %b7 ], [ %p183, %b8 ]
  %p207 = phi i32 [ %p165, %b7 ], [ %p186, %b8 ]
  %v1 = call i32 @llvm.usub.sat(i32 0, i32 1)
  %v2 = load i8, ptr addrspace(1) %in, align 1
  %v3 = trunc i8 %v2 to i1
  br i1 %v3, label %b8, label %b14
b14:
  br label %b16
b15:
  %p330 = phi i32 [ %p351, %b16 ], [ %p960, %b50 ]
  %p333 = phi i32 [ %p354, %b16 ], [ %p963, %b50 ]
  br i1 0, label %b69, label %b18
b16:
  %p351 = phi i32 [ %p204, %b14 ], [ %p330, %b18 ]
  %p354 = phi i32 [ %p207, %b14 ], [ %p333, %b18 ]
  br i1 0, label %b15, label %b17
b17:
  br label %b5
b18:
  br label %b16
b42:
  br label %b45
b43:
  %p918 = phi i32 [ 1, %b5 ], [ %p981, %b47 ]
  %p921 = phi i32 [ %p123, %b5 ], [ %p984, %b47 ]
  %v4 = icmp ule i32 0, %p918
  br i1 %v4, label %b42, label %b44
b44:
  br label %b7
b45:
  %p960 = phi i32 [ %p918, %b42 ], [ %p981, %b46 ]
  %p963 = phi i32 [ %p921, %b42 ], [ %p984, %b46 ]
  br i1 0, label %b50, label %b52
b46:
  %p981 = phi i32 [ %p960, %b57 ], [ %p1233, %b58 ]
  %p984 = phi i32 [ %p963, %b57 ], [ %p1236, %b58 ]
  br i1 0, label %b45, label %b47
b47:
  br label %b43
b50:
  br label %b15
b52:
  br i1 0, label %b57, label %b59
b57:
  br i1 0, label %b46, label %b65
b58:
  %p1233 = phi i32 [ %p960, %b65 ], [ %p1443, %b68 ]
  %p1236 = phi i32 [ %p963, %b65 ], [ %p1446, %b68 ]
  br label %b46
b59:
  br i1 1, label %b67, label %b69
b65:
  br label %b58
b67:
  %v5 = icmp eq i32 %p963, 1
  br i1 %v5, label %b8, label %b70
b68:
  %p1443 = phi i32 [ %p1464, %b69 ], [ %p960, %b70 ]
  %p1446 = phi i32 [ %p1467, %b69 ], [ %p963, %b70 ]
  br label %b58
b69:
  %p1464 = phi i32 [ %p330, %b15 ], [ %p960, %b59 ]
  %p1467 = phi i32 [ %p333, %b15 ], [ %p963, %b59 ]
  br label %b68
b70:
  br label %b68
}
