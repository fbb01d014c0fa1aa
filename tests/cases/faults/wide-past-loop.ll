; Each lane leaves the loop at its own time, with the four words that it loaded last.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @last(<4 x i32> %from, <4 x i32> %to, ptr addrspace(1) %sums) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  br label %loop
loop:
  %n = phi i32 [ 0, %entry ], [ %next, %loop ]
  %at = shl i32 %n, 4
  %row = call <4 x i32> @llvm.amdgcn.raw.buffer.load.v4i32(<4 x i32> %from, i32 %at, i32 0, i32 0)
  %own = shl i32 %id, 4
  call void @llvm.amdgcn.raw.buffer.store.v4i32(<4 x i32> %row, <4 x i32> %to, i32 %own, i32 0, i32 0)
  %next = add i32 %n, 1
  %again = icmp ult i32 %n, %id
  br i1 %again, label %loop, label %done
done:
  %further = add i32 %own, 48
  call void @llvm.amdgcn.raw.buffer.store.v4i32(<4 x i32> %row, <4 x i32> %to, i32 %further, i32 0, i32 0)
  %pairs = bitcast <4 x i32> %row to <2 x i64>
  %high = extractelement <2 x i64> %pairs, i32 1
  %first = extractelement <4 x i32> %row, i32 0
  %long = zext i32 %first to i64
  %sum = add i64 %high, %long
  %slot = getelementptr i64, ptr addrspace(1) %sums, i32 %id
  store i64 %sum, ptr addrspace(1) %slot
  ret void
}
