source_filename = "matmul.cl"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@matmul.tile_a = internal unnamed_addr addrspace(3) global [8 x [8 x float]] undef, align 4
@matmul.tile_b = internal unnamed_addr addrspace(3) global [8 x [8 x float]] undef, align 4

; Function Attrs: convergent nofree norecurse nounwind
define protected amdgpu_kernel void @matmul(ptr addrspace(1) noalias noundef writeonly align 4 captures(none) %0, ptr addrspace(1) noundef readonly align 4 captures(none) %1, ptr addrspace(1) noundef readonly align 4 captures(none) %2, i32 noundef %3) local_unnamed_addr #0 !kernel_arg_addr_space !8 !kernel_arg_access_qual !9 !kernel_arg_type !10 !kernel_arg_base_type !10 !kernel_arg_type_qual !11 !reqd_work_group_size !12 {
  tail call void @llvm.experimental.noalias.scope.decl(metadata !13)
  %5 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %6 = tail call i32 @llvm.amdgcn.workitem.id.y()
  %7 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %8 = shl i32 %7, 3
  %9 = add i32 %8, %5
  %10 = tail call i32 @llvm.amdgcn.workgroup.id.y()
  %11 = shl i32 %10, 3
  %12 = add i32 %11, %6
  %13 = icmp eq i32 %3, 0
  br i1 %13, label %38, label %14

14:                                               ; preds = %4
  %15 = icmp ult i32 %12, %3
  %16 = mul i32 %3, %12
  %17 = add i32 %16, %5
  %18 = getelementptr inbounds nuw [8 x float], ptr addrspace(3) @matmul.tile_a, i32 %6
  %19 = getelementptr inbounds nuw float, ptr addrspace(3) %18, i32 %5
  %20 = icmp ult i32 %9, %3
  %21 = getelementptr inbounds nuw [8 x float], ptr addrspace(3) @matmul.tile_b, i32 %6
  %22 = getelementptr inbounds nuw float, ptr addrspace(3) %21, i32 %5
  %23 = getelementptr inbounds nuw float, ptr addrspace(3) @matmul.tile_b, i32 %5
  %24 = getelementptr inbounds nuw i8, ptr addrspace(3) %18, i32 4
  %25 = getelementptr inbounds nuw i8, ptr addrspace(3) %23, i32 32
  %26 = getelementptr inbounds nuw i8, ptr addrspace(3) %18, i32 8
  %27 = getelementptr inbounds nuw i8, ptr addrspace(3) %23, i32 64
  %28 = getelementptr inbounds nuw i8, ptr addrspace(3) %18, i32 12
  %29 = getelementptr inbounds nuw i8, ptr addrspace(3) %23, i32 96
  %30 = getelementptr inbounds nuw i8, ptr addrspace(3) %18, i32 16
  %31 = getelementptr inbounds nuw i8, ptr addrspace(3) %23, i32 128
  %32 = getelementptr inbounds nuw i8, ptr addrspace(3) %18, i32 20
  %33 = getelementptr inbounds nuw i8, ptr addrspace(3) %23, i32 160
  %34 = getelementptr inbounds nuw i8, ptr addrspace(3) %18, i32 24
  %35 = getelementptr inbounds nuw i8, ptr addrspace(3) %23, i32 192
  %36 = getelementptr inbounds nuw i8, ptr addrspace(3) %18, i32 28
  %37 = getelementptr inbounds nuw i8, ptr addrspace(3) %23, i32 224
  br label %43

38:                                               ; preds = %65, %4
  %39 = phi float [ 0.000000e+00, %4 ], [ %90, %65 ]
  %40 = icmp ult i32 %12, %3
  %41 = icmp ult i32 %9, %3
  %42 = and i1 %40, %41
  br i1 %42, label %93, label %98

43:                                               ; preds = %65, %14
  %44 = phi i32 [ 0, %14 ], [ %91, %65 ]
  %45 = phi float [ 0.000000e+00, %14 ], [ %90, %65 ]
  %46 = add i32 %44, %5
  %47 = icmp ult i32 %46, %3
  %48 = and i1 %15, %47
  br i1 %48, label %49, label %54

49:                                               ; preds = %43
  %50 = add i32 %17, %44
  %51 = zext i32 %50 to i64
  %52 = getelementptr inbounds nuw float, ptr addrspace(1) %1, i64 %51
  %53 = load float, ptr addrspace(1) %52, align 4, !tbaa !16, !noalias !13, !amdgpu.noclobber !18
  br label %54

54:                                               ; preds = %49, %43
  %55 = phi float [ %53, %49 ], [ 0.000000e+00, %43 ]
  store float %55, ptr addrspace(3) %19, align 4, !tbaa !16, !noalias !13
  br i1 %20, label %56, label %65

56:                                               ; preds = %54
  %57 = add i32 %44, %6
  %58 = icmp ult i32 %57, %3
  br i1 %58, label %59, label %65

59:                                               ; preds = %56
  %60 = mul i32 %57, %3
  %61 = add i32 %60, %9
  %62 = zext i32 %61 to i64
  %63 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %62
  %64 = load float, ptr addrspace(1) %63, align 4, !tbaa !16, !noalias !13, !amdgpu.noclobber !18
  br label %65

65:                                               ; preds = %59, %56, %54
  %66 = phi float [ %64, %59 ], [ 0.000000e+00, %56 ], [ 0.000000e+00, %54 ]
  store float %66, ptr addrspace(3) %22, align 4, !tbaa !16, !noalias !13
  fence syncscope("workgroup") release, !noalias !13
  tail call void @llvm.amdgcn.s.barrier(), !noalias !13
  fence syncscope("workgroup") acquire, !noalias !13
  %67 = load float, ptr addrspace(3) %18, align 4, !tbaa !16, !noalias !13
  %68 = load float, ptr addrspace(3) %23, align 4, !tbaa !16, !noalias !13
  %69 = tail call float @llvm.fmuladd.f32(float %67, float %68, float %45)
  %70 = load float, ptr addrspace(3) %24, align 4, !tbaa !16, !noalias !13
  %71 = load float, ptr addrspace(3) %25, align 4, !tbaa !16, !noalias !13
  %72 = tail call float @llvm.fmuladd.f32(float %70, float %71, float %69)
  %73 = load float, ptr addrspace(3) %26, align 4, !tbaa !16, !noalias !13
  %74 = load float, ptr addrspace(3) %27, align 4, !tbaa !16, !noalias !13
  %75 = tail call float @llvm.fmuladd.f32(float %73, float %74, float %72)
  %76 = load float, ptr addrspace(3) %28, align 4, !tbaa !16, !noalias !13
  %77 = load float, ptr addrspace(3) %29, align 4, !tbaa !16, !noalias !13
  %78 = tail call float @llvm.fmuladd.f32(float %76, float %77, float %75)
  %79 = load float, ptr addrspace(3) %30, align 4, !tbaa !16, !noalias !13
  %80 = load float, ptr addrspace(3) %31, align 4, !tbaa !16, !noalias !13
  %81 = tail call float @llvm.fmuladd.f32(float %79, float %80, float %78)
  %82 = load float, ptr addrspace(3) %32, align 4, !tbaa !16, !noalias !13
  %83 = load float, ptr addrspace(3) %33, align 4, !tbaa !16, !noalias !13
  %84 = tail call float @llvm.fmuladd.f32(float %82, float %83, float %81)
  %85 = load float, ptr addrspace(3) %34, align 4, !tbaa !16, !noalias !13
  %86 = load float, ptr addrspace(3) %35, align 4, !tbaa !16, !noalias !13
  %87 = tail call float @llvm.fmuladd.f32(float %85, float %86, float %84)
  %88 = load float, ptr addrspace(3) %36, align 4, !tbaa !16, !noalias !13
  %89 = load float, ptr addrspace(3) %37, align 4, !tbaa !16, !noalias !13
  %90 = tail call float @llvm.fmuladd.f32(float %88, float %89, float %87)
  fence syncscope("workgroup") release, !noalias !13
  tail call void @llvm.amdgcn.s.barrier(), !noalias !13
  fence syncscope("workgroup") acquire, !noalias !13
  %91 = add i32 %44, 8
  %92 = icmp ult i32 %91, %3
  br i1 %92, label %43, label %38

93:                                               ; preds = %38
  %94 = mul i32 %3, %12
  %95 = add i32 %94, %9
  %96 = zext i32 %95 to i64
  %97 = getelementptr inbounds nuw float, ptr addrspace(1) %0, i64 %96
  store float %39, ptr addrspace(1) %97, align 4, !tbaa !16, !alias.scope !13
  br label %98

98:                                               ; preds = %93, %38
  ret void
}

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #1

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.y() #1

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #1

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.y() #1

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.fmuladd.f32(float, float, float) #2

; Function Attrs: convergent nocallback nofree nounwind willreturn
declare void @llvm.amdgcn.s.barrier() #3

; Function Attrs: nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: readwrite)
declare void @llvm.experimental.noalias.scope.decl(metadata) #4

attributes #0 = { convergent nofree norecurse nounwind "amdgpu-flat-work-group-size"="64,64" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx900" "target-features"="+16-bit-insts,+ci-insts,+cube-insts,+cvt-pknorm-vop2-insts,+dpp,+gfx8-insts,+gfx9-insts,+lerp-inst,+qsad-insts,+s-memrealtime,+s-memtime-inst,+sad-insts,+wavefrontsize64" "uniform-work-group-size"="true" }
attributes #1 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #3 = { convergent nocallback nofree nounwind willreturn }
attributes #4 = { nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: readwrite) }

!llvm.module.flags = !{!0, !1, !2}
!opencl.ocl.version = !{!3}
!llvm.errno.tbaa = !{!4}

!0 = !{i32 1, !"amdhsa_code_object_version", i32 600}
!1 = !{i32 1, !"wchar_size", i32 4}
!2 = !{i32 8, !"PIC Level", i32 2}
!3 = !{i32 1, i32 2}
!4 = !{!5, !5, i64 0}
!5 = !{!"int", !6, i64 0}
!6 = !{!"omnipotent char", !7, i64 0}
!7 = !{!"Simple C/C++ TBAA"}
!8 = !{i32 1, i32 1, i32 1, i32 0}
!9 = !{!"none", !"none", !"none", !"none"}
!10 = !{!"float*", !"float*", !"float*", !"uint"}
!11 = !{!"restrict", !"const", !"const", !""}
!12 = !{i32 8, i32 8, i32 1}
!13 = !{!14}
!14 = distinct !{!14, !15, !"__clang_ocl_kern_imp_matmul: argument 0"}
!15 = distinct !{!15, !"__clang_ocl_kern_imp_matmul"}
!16 = !{!17, !17, i64 0}
!17 = !{!"float", !6, i64 0}
!18 = !{}
