; An address that is used in a loop and after it is selected in both places.
; RUN: select --mcpu gfx900

define amdgpu_kernel void @k(<4 x i32> %buffer, <8 x i32> %image, i32 %n) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  br label %loop
loop:
  %i = phi i32 [ %id, %entry ], [ %next, %loop ]
  call void @llvm.amdgcn.struct.buffer.store(i32 %n, <4 x i32> %buffer, i32 %i, i32 16, i32 0, i32 0)
  call void @llvm.amdgcn.image.store.2d(float 1.0, i32 1, i32 %i, i32 %n, <8 x i32> %image, i32 0, i32 0)
  %next = mul i32 %i, 3
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %done
done:
  call void @llvm.amdgcn.struct.buffer.store(i32 %n, <4 x i32> %buffer, i32 %i, i32 16, i32 0, i32 0)
  call void @llvm.amdgcn.image.store.2d(float 1.0, i32 1, i32 %i, i32 %n, <8 x i32> %image, i32 0, i32 0)
  ret void
}
