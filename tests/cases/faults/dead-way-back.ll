; Only the range of %j shows that %after never goes back to %latch. Without that edge, %inner and
; %after are outside the loop of %n, which each lane leaves at its own time.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @count(ptr addrspace(1) %out) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  br label %head
head:
  %n = phi i32 [ 0, %entry ], [ %next, %latch ]
  %stays = icmp ne i32 %n, %id
  br i1 %stays, label %latch, label %aside
latch:
  %next = add nuw nsw i32 %n, 1
  %again = icmp ule i32 %next, 2
  br i1 %again, label %head, label %done
aside:
  br label %inner
inner:
  %i = phi i32 [ 0, %aside ], [ %j, %inner ]
  %j = add nuw nsw i32 %i, 1
  %more = icmp ule i32 %j, 1
  br i1 %more, label %inner, label %after
after:
  %always = icmp ne i32 %j, 9
  br i1 %always, label %done, label %back
back:
  br label %latch
done:
  %result = phi i32 [ %next, %latch ], [ %n, %after ]
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %result, ptr addrspace(1) %to
  ret void
}
