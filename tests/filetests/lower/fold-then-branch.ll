; What a rule or a meaning folds, the passes over branches and memory see.
; RUN: lower --mcpu gfx900

define amdgpu_kernel void @by_rules(ptr addrspace(1) %p, i32 %x, i32 %y) {
  %mixed = xor i32 %x, %y
  %back = xor i32 %mixed, %y
  %differs = icmp ne i32 %back, %x
  br i1 %differs, label %never, label %end
never:
  store volatile i32 2, ptr addrspace(1) %p
  br label %end
end:
  ret void
}

define amdgpu_kernel void @by_meanings(ptr addrspace(1) %p) {
  %root = call float @llvm.sqrt.f32(float 9.0)
  %whole = fptosi float %root to i32
  %most = call i32 @llvm.umax.i32(i32 %whole, i32 2)
  %differs = icmp ne i32 %most, 3
  br i1 %differs, label %never, label %end
never:
  store volatile i32 2, ptr addrspace(1) %p
  br label %end
end:
  ret void
}

define i32 @neighbours(ptr addrspace(1) %p) {
  %one = call i32 @llvm.ctpop.i32(i32 64)
  %q = getelementptr i32, ptr addrspace(1) %p, i32 %one
  %a = load i32, ptr addrspace(1) %p
  %b = load i32, ptr addrspace(1) %q
  %sum = add i32 %a, %b
  ret i32 %sum
}
