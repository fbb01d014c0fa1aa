; Constructs that lowering writes out as stores, branches or loops.
target triple = "amdgcn-amd-amdhsa"

define internal i64 @sum(i32 %first, ...) {
  %list = alloca ptr, addrspace(5)
  %flat = addrspacecast ptr addrspace(5) %list to ptr
  call void @llvm.va_start.p0(ptr %flat)
  %a = va_arg ptr %flat, i32
  %b = va_arg ptr %flat, i64
  call void @llvm.va_end.p0(ptr %flat)
  %both = add i32 %first, %a
  %wide = zext i32 %both to i64
  %all = add i64 %wide, %b
  ret i64 %all
}

define amdgpu_kernel void @variadic(ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %sum = call i64 (i32, ...) @sum(i32 1, i32 %lane, i64 4294967306)
  %to = getelementptr i64, ptr addrspace(1) %out, i32 %lane
  store i64 %sum, ptr addrspace(1) %to
  ret void
}

; Each lane takes the elements that the bits of its number pick.
define amdgpu_kernel void @masked(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %bits = trunc i32 %lane to i2
  %mask = bitcast i2 %bits to <2 x i1>
  %other = xor <2 x i1> %mask, <i1 false, i1 true>
  %v = call <2 x i32> @llvm.masked.load.v2i32.p1(ptr addrspace(1) align 4 %in, <2 x i1> %mask, <2 x i32> <i32 7, i32 8>)
  %to = getelementptr <2 x i32>, ptr addrspace(1) %out, i32 %lane
  call void @llvm.masked.store.v2i32.p1(<2 x i32> %v, ptr addrspace(1) align 4 %to, <2 x i1> %other)
  ret void
}

; Two allocas whose size differs between lanes must not overlap.
define amdgpu_kernel void @growing(ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %count = add i32 %lane, 1
  %a = alloca i32, i32 %count, addrspace(5)
  %b = alloca i32, i32 %count, addrspace(5)
  %last = getelementptr i32, ptr addrspace(5) %a, i32 %lane
  store volatile i32 %count, ptr addrspace(5) %last
  store volatile i32 99, ptr addrspace(5) %b
  %v = load volatile i32, ptr addrspace(5) %last
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 %v, ptr addrspace(1) %to
  ret void
}

define amdgpu_kernel void @reduce(ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %odd = trunc i32 %lane to i1
  br i1 %odd, label %arm, label %end
arm:
  %sum = call i32 @llvm.amdgcn.wave.reduce.add.i32(i32 %lane, i32 0)
  %least = call i32 @llvm.amdgcn.wave.reduce.umin.i32(i32 %lane, i32 0)
  %both = add i32 %sum, %least
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 %both, ptr addrspace(1) %to
  br label %end
end:
  ret void
}

; Odd and even lanes use different descriptors.
define amdgpu_kernel void @descriptors(ptr addrspace(1) %out, ptr addrspace(1) %a, ptr addrspace(1) %b) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %odd = trunc i32 %lane to i1
  %base = select i1 %odd, ptr addrspace(1) %a, ptr addrspace(1) %b
  %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %base, i16 0, i64 8, i32 822243328)
  %v = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %buffer, i32 4, i32 0, i32 0)
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 %v, ptr addrspace(1) %to
  ret void
}

define amdgpu_kernel void @powers(ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %n = sub i32 %lane, 1
  %varying = call float @llvm.powi.f32.i32(float 2.0, i32 %n)
  %fixed = call float @llvm.powi.f32.i32(float %varying, i32 3)
  %to = getelementptr float, ptr addrspace(1) %out, i32 %lane
  store float %fixed, ptr addrspace(1) %to
  ret void
}
