; The index looks divergent until the phi becomes a select, whose low bits are then known to be zero.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @first(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias readonly %in, i32 %n) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %high = shl i32 %n, 10
  %odd = trunc i32 %id to i1
  br i1 %odd, label %some, label %join
some:
  br label %join
join:
  %either = phi i32 [ 0, %entry ], [ %high, %some ]
  %index = and i32 %either, 127
  %wide = zext i32 %index to i64
  %from = getelementptr inbounds i32, ptr addrspace(1) %in, i64 %wide
  %word = load i32, ptr addrspace(1) %from
  %to = getelementptr inbounds i32, ptr addrspace(1) %out, i32 %id
  store i32 %word, ptr addrspace(1) %to
  ret void
}
