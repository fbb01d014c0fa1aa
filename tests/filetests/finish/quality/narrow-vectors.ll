; Elements of 8 and 16 bits stay packed through arithmetic and across blocks.
; RUN: finish --mcpu gfx942

define <2 x i16> @shorts(<2 x i16> %a, <2 x i16> %b) {
  %product = mul <2 x i16> %a, %b
  %sum = add <2 x i16> %product, %a
  %difference = call <2 x i16> @llvm.ssub.sat(<2 x i16> %sum, <2 x i16> %b)
  %greater = call <2 x i16> @llvm.smax(<2 x i16> %difference, <2 x i16> %a)
  %shifted = ashr <2 x i16> %greater, %b
  ret <2 x i16> %shifted
}

define void @bytes(ptr addrspace(1) %from, ptr addrspace(3) %to, i1 %is_inside) {
entry:
  br i1 %is_inside, label %read, label %write
read:
  %tile = load <16 x i8>, ptr addrspace(1) %from
  br label %write
write:
  %masked = phi <16 x i8> [ %tile, %read ], [ zeroinitializer, %entry ]
  store <16 x i8> %masked, ptr addrspace(3) %to
  ret void
}
