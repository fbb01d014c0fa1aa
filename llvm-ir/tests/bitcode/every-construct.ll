source_filename = "every \22construct\22"
target triple = "amdgcn-amd-amdhsa"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
module asm "; one"
module asm "; two"

%pair = type { i32, <2 x half> }
%"packed pair" = type <{ i8, i64 }>

@table = internal addrspace(4) constant [3 x i16] [i16 1, i16 -2, i16 3], align 4
@text = private addrspace(4) constant [4 x i8] c"a\22\FF\00", section "words"
@floats = weak_odr protected addrspace(1) global [6 x float] [float 0.5, float -0.0, float 0x7FF4000000000000, float 0xFFF0000000000000, float 0x36A0000000000000, float 0x3FB99999A0000000]
@mixed = addrspace(1) externally_initialized global { %pair, %"packed pair", double, bfloat } { %pair { i32 -2147483648, <2 x half> <half 0xH3C00, half poison> }, %"packed pair" <{ i8 -1, i64 -9223372036854775808 }>, double 1.0e300, bfloat 0xR3F80 }
@wide = addrspace(1) global [3 x i128] [i128 -1, i128 18446744073709551616, i128 -170141183460469231731687303715884105728]
@0 = internal addrspace(3) global [8 x i32] undef, align 16
@"far away" = external addrspace(1) global i32
@address = dso_local addrspace(1) global ptr addrspacecast (ptr addrspace(4) getelementptr inbounds (i8, ptr addrspace(4) @table, i64 2) to ptr)
@sum = addrspace(1) global i64 add (i64 ptrtoint (ptr addrspace(1) @wide to i64), i64 4)
@other = hidden alias i32, ptr addrspace(1) @wide

define internal signext i8 @"a callee"(ptr addrspace(5) byval(%pair) align 8 %in, i32 inreg range(i32 -4, 9) %0, float nofpclass(nan inf) %f, ...) noinline {
  %list = alloca ptr, i32 2, align 16, addrspace(5)
  %2 = va_arg ptr addrspace(5) %list, i8
  ret i8 %2
}

define amdgpu_kernel void @kernel(ptr addrspace(1) noalias readonly dereferenceable(64) %p, <2 x float> %v, i32 %n, ptr %callee) #0 !dbg !3 !reqd_work_group_size !7 {
entry:
  %slot = alloca %pair, addrspace(5)
  br label %"the loop"

late:
  %used = mul nuw i32 %next, %next, !dbg !5
  %a = udiv exact i32 %used, 3, !dbg !5
  %b = or disjoint i32 %a, 8, !dbg !6
  %c = trunc nsw i32 %b to i16
  %d = zext nneg i16 %c to i64
  %e = icmp samesign ult i64 %d, -5
  %f = fdiv arcp contract <2 x float> %v, splat (float 3.0), !fpmath !8
  %g = fneg nsz <2 x float> %f
  %h = fcmp nnan uno <2 x float> %g, zeroinitializer
  %i = select fast <2 x i1> %h, <2 x float> %f, <2 x float> %g
  %j = shufflevector <2 x float> %i, <2 x float> poison, <3 x i32> <i32 1, i32 poison, i32 0>
  %k = extractelement <3 x float> %j, i64 %d
  %l = insertelement <2 x float> %i, float %k, i32 1
  %m = fptrunc afn <2 x float> %l to <2 x half>
  %o = insertvalue %pair undef, <2 x half> %m, 1
  %q = extractvalue %pair %o, 0
  %r = freeze i32 %q
  %s = getelementptr nusw nuw %pair, ptr addrspace(1) %p, i32 %r, i32 1
  %t = getelementptr i8, ptr addrspace(1) %p, <2 x i64> <i64 1, i64 2>
  %u = extractelement <2 x ptr addrspace(1)> %t, i32 0
  %w = load volatile i32, ptr addrspace(1) %u, align 2, !range !9, !nontemporal !10
  %x = load atomic i32, ptr addrspace(3) @0 syncscope("workgroup") acquire, align 4
  store atomic volatile i32 %x, ptr addrspace(1) %s syncscope("singlethread") release, align 8
  store %pair %o, ptr addrspace(5) %slot
  %y = cmpxchg weak ptr addrspace(1) %s, i32 %w, i32 %x syncscope("agent") acq_rel monotonic, align 4
  %z = extractvalue { i32, i1 } %y, 1
  %old = atomicrmw volatile udec_wrap ptr addrspace(1) @other, i32 %n seq_cst, align 4
  %least = atomicrmw fmin ptr addrspace(1) %p, float %k monotonic, !amdgpu.no.remote.memory !{}
  fence syncscope("wavefront") acquire, !mmra !{!"amdgpu-synchronize-as", !"local"}
  %byte = tail call signext i8 (ptr addrspace(5), i32, float, ...) @"a callee"(ptr addrspace(5) byval(%pair) %slot, i32 inreg 1, float %k, i64 %d)
  %indirect = call nnan fastcc float %callee(i1 %z, i1 true) convergent
  %asm = call i32 asm sideeffect "v_mov_b32 $0, $1", "=v,s"(i32 %n)
  %exec = call i64 @llvm.read_register.i64(metadata !{!"exec"})
  call void @llvm.assume(i1 true) [ "align"(ptr addrspace(1) %p, i64 8) ]
  switch i32 %asm, label %done [
    i32 -1, label %never
    i32 7, label %done
  ]

"the loop":
  %count = phi i32 [ 0, %entry ], [ %next, %"the loop" ]
  %total = phi reassoc float [ 1.5, %entry ], [ %total, %"the loop" ]
  %next = add nsw i32 %count, 1
    #dbg_value(i32 %next, !11, !DIExpression(), !5)
  %more = icmp slt i32 %next, %n
  br i1 %more, label %"the loop", label %late

never:
  unreachable

done:
  ret void
}

attributes #0 = { convergent memory(read, argmem: readwrite) "amdgpu-flat-work-group-size"="1,64" "plain" }

!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_OpenCL, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "k.cl", directory: "/src")
!3 = distinct !DISubprogram(name: "kernel", scope: !2, file: !2, line: 4, type: !DISubroutineType(types: !{null}), spFlags: DISPFlagDefinition, unit: !1)
!4 = distinct !DILexicalBlock(scope: !3, file: !DIFile(filename: "k.h", directory: "/src"), line: 5, column: 1)
!5 = !DILocation(line: 6, column: 7, scope: !3)
!6 = !DILocation(line: 8, column: 9, scope: !4)
!7 = !{i32 64, i32 1, i32 1}
!8 = !{float 2.5}
!9 = !{i32 0, i32 10}
!10 = !{i32 1}
!11 = !DILocalVariable(name: "next", scope: !3)
