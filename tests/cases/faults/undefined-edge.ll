; A phi that is undefined on one edge needs no register there.
define amdgpu_kernel void @k(i32 %a) {
entry:
  %negative = icmp slt i32 %a, 0
  br i1 %negative, label %second, label %first
first:
  %p = phi i1 [ false, %entry ], [ %q, %second ]
  br label %second
second:
  %q = phi i1 [ %p, %first ], [ false, %entry ]
  br i1 %q, label %first, label %done
done:
  ret void
}
