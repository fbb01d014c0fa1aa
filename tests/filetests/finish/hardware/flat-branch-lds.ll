; gfx1010 to gfx1013: a flat access counts as vector memory in the hazard of a vector memory access, a
; branch and then an LDS access, so s_waitcnt_vscnt must come before the LDS store.
; Source: llvm-project pull request 137170, and llc-22's output.
; RUN: finish --mcpu gfx1010
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @across(i64 %base, ptr addrspace(3) %shared, i32 %which) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %wide = zext i32 %id to i64
  %step = shl i64 %wide, 2
  %address = add i64 %base, %step
  %flat = inttoptr i64 %address to ptr
  store i32 1, ptr %flat
  %first = icmp eq i32 %which, 0
  br i1 %first, label %then, label %end
then:
  store volatile i32 2, ptr addrspace(3) %shared
  br label %end
end:
  ret void
}
