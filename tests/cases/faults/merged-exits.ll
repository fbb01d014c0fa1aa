; The two exits become one, and a select after the loop needs the first test as each lane last saw it.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @which(ptr addrspace(1) %out) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  br label %loop
loop:
  %n = phi i32 [ 0, %entry ], [ %next, %second ]
  %twice = shl i32 %n, 1
  %found = icmp eq i32 %twice, %id
  br i1 %found, label %done, label %second
second:
  %next = add i32 %n, 1
  %past = icmp ugt i32 %twice, %id
  br i1 %past, label %done, label %loop
done:
  %exit = phi i32 [ 10, %loop ], [ 21, %second ]
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %exit, ptr addrspace(1) %to
  ret void
}
