//! What surrounds matrix products: narrow floats, loads that transpose or fill LDS, accumulation
//! registers and preloaded arguments.

use egisel::Options;
use serde_json::{Value, json};

use crate::support::{Code, Folder, compile_with, llc_flags};

/// A kernel with `%lane`, and with `%out.at` and `%in.at` for that lane's element of type `unit`.
fn kernel(unit: &str, body: &str) -> String {
    format!(
        "target triple = \"amdgcn-amd-amdhsa\"
         @shared = addrspace(3) global [512 x i32] poison, align 16
         define amdgpu_kernel void @k(ptr addrspace(1) inreg %out, ptr addrspace(1) inreg %in) {{
         entry:
           %lane = call i32 @llvm.amdgcn.workitem.id.x()
           %out.at = getelementptr {unit}, ptr addrspace(1) %out, i32 %lane
           %in.at = getelementptr {unit}, ptr addrspace(1) %in, i32 %lane
           %shared.at = getelementptr {unit}, ptr addrspace(3) @shared, i32 %lane
           {body}
           ret void
         }}\n"
    )
}

/// Both compilers' code, and the interpreter, give what the launch expects.
#[track_caller]
fn assert_runs(processor: &str, ir: &str, lanes: usize, args: Value) -> Code {
    let folder = Folder::new();
    let launches = json!([{"kernel": "k", "grid": [lanes], "workgroup": [lanes], "args": args}]);
    folder.write("k.ll", ir).write("k.json", launches.to_string());
    folder.run(&format!("llc-22 {} -filetype=obj k.ll -o k.o", llc_flags(processor)));
    let interpreted = (!ir.contains(" asm ")).then_some("--interpret k.ll");
    for program in ["k.o", "k.ll -O0", "k.ll"].into_iter().chain(interpreted) {
        folder.run(&format!("egisel run --mcpu {processor} {program} k.json"));
    }
    Code::of(&compile_with(ir, &Options::new(processor)), "k")
}

#[test]
fn eight_bit_floats_have_each_processors_own_format() {
    let narrow = "%x = load float, ptr addrspace(1) %in.at
        %low = call i32 @llvm.amdgcn.cvt.pk.fp8.f32(float %x, float 0.0, i32 0, i1 false)
        %both = call i32 @llvm.amdgcn.cvt.pk.bf8.f32(float 0.0, float %x, i32 %low, i1 true)
        store i32 %both, ptr addrspace(1) %out.at";
    let widen = "%x = load i32, ptr addrspace(1) %in.at
        %a = call float @llvm.amdgcn.cvt.f32.fp8(i32 %x, i32 0)
        %b = call float @llvm.amdgcn.cvt.f32.bf8(i32 %x, i32 3)
        %sum = fadd float %a, %b
        store float %sum, ptr addrspace(1) %out.at";
    // 1.1875 lies halfway between two of the first format's values, and rounds to the even one.
    let (values, sums) = ([1.0, -3.0, 1.1875, 0.0], [2.0, -6.0, 2.5, 0.0]);
    let open = [0x3c00_0038u32, 0xc200_00c4, 0x3d00_003a, 0];
    let one_more_bias = [0x4000_0040u32, 0xc600_00cc, 0x4100_0042, 0];
    for (processor, codes) in [("gfx942", one_more_bias), ("gfx950", open), ("gfx1201", open)] {
        let args = json!([{"buffer": "u32", "len": 4, "expect": codes}, {"buffer": "f32", "data": values}]);
        assert_runs(processor, &kernel("i32", narrow), 4, args);
        let args =
            json!([{"buffer": "f32", "len": 4, "expect": sums}, {"buffer": "u32", "data": codes}]);
        assert_runs(processor, &kernel("i32", widen), 4, args);
    }
}

#[test]
fn a_load_to_lds_is_waited_for_before_lds_is_read() {
    for (processor, words) in [("gfx90a", 1), ("gfx942", 1), ("gfx950", 1), ("gfx950", 4)] {
        let unit = format!("<{words} x i32>");
        let body = format!(
            "call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %in.at, ptr addrspace(3) @shared, i32 {}, i32 0, i32 0)
             %x = load {unit}, ptr addrspace(3) %shared.at
             store {unit} %x, ptr addrspace(1) %out.at",
            4 * words
        );
        let data: Vec<u32> = (0..64 * words).map(|n| n * n + 1).collect();
        let args = json!([{"buffer": "u32", "len": data.len(), "expect": data}, {"buffer": "u32", "data": data}]);
        assert_runs(processor, &kernel(&unit, &body), 64, args).assert_order(&[
            "global_load",
            "vmcnt(0)",
            "ds_read",
        ]);
    }
}

#[test]
fn asynchronous_loads_are_waited_for_by_their_marks() {
    // Each trip starts a load to one half of LDS, and reads what the trip before loaded to the other.
    let fetch = "call void @llvm.amdgcn.global.load.async.lds";
    let body = format!(
        "{fetch}(ptr addrspace(1) %in.at, ptr addrspace(3) @shared, i32 4, i32 0, i32 0)
           call void @llvm.amdgcn.asyncmark()
           br label %loop
         loop:
           %trip = phi i32 [0, %entry], [%next, %loop]
           %sum = phi i32 [0, %entry], [%total, %loop]
           %next = add i32 %trip, 1
           %ahead = and i32 %next, 1
           %behind = and i32 %trip, 1
           %from = getelementptr [64 x i32], ptr addrspace(1) %in.at, i32 %next
           %to = getelementptr [64 x i32], ptr addrspace(3) @shared, i32 %ahead
           {fetch}(ptr addrspace(1) %from, ptr addrspace(3) %to, i32 4, i32 0, i32 0)
           call void @llvm.amdgcn.asyncmark()
           call void @llvm.amdgcn.wait.asyncmark(i16 1)
           %at = getelementptr [64 x i32], ptr addrspace(3) %shared.at, i32 %behind
           %x = load i32, ptr addrspace(3) %at
           %total = add i32 %sum, %x
           %more = icmp ult i32 %next, 3
           br i1 %more, label %loop, label %end, !llvm.loop !0
         end:
           call void @llvm.amdgcn.wait.asyncmark(i16 0)
           store i32 %total, ptr addrspace(1) %out.at"
    );
    let ir =
        kernel("i32", &body) + "!0 = distinct !{!0, !1}\n!1 = !{!\"llvm.loop.unroll.disable\"}";
    let (data, sums): (Vec<u32>, Vec<u32>) =
        ((0..256).collect(), (0..64).map(|n| 3 * n + 192).collect());
    let args =
        json!([{"buffer": "u32", "len": 64, "expect": sums}, {"buffer": "u32", "data": data}]);
    let folder = Folder::new();
    let launches = json!([{"kernel": "k", "grid": [64], "workgroup": [64], "args": args}]);
    folder.write("k.ll", &ir).write("k.json", launches.to_string());
    for program in ["k.ll -O0", "k.ll", "--interpret k.ll"] {
        folder.run(&format!("egisel run --mcpu gfx950 {program} k.json"));
    }
    Code::of(&compile_with(&ir, &Options::new("gfx950")), "k").assert_order(&[
        "global_load_lds",
        "global_load_lds",
        "vmcnt(1)",
        "ds_read",
        "vmcnt(0)",
        "global_store",
    ]);
}

#[test]
fn a_transposing_load_gives_each_lane_a_column() {
    let data: Vec<usize> = (0..256).collect();
    let buffers = |expected: Vec<usize>| json!([{"buffer": "u16", "len": 256, "expect": expected}, {"buffer": "u16", "data": data}]);
    // Sixteen lanes load four rows of sixteen.
    let local = "%x = load <4 x i16>, ptr addrspace(1) %in.at
        store <4 x i16> %x, ptr addrspace(3) %shared.at
        %y = call <4 x i16> @llvm.amdgcn.ds.read.tr16.b64(ptr addrspace(3) %shared.at)
        store <4 x i16> %y, ptr addrspace(1) %out.at";
    let columns = (0..256).map(|n| n / 64 * 64 + n % 4 * 16 + n / 4 % 16).collect();
    assert_runs("gfx950", &kernel("<4 x i16>", local), 64, buffers(columns));
    // Eight lanes load eight rows of eight.
    let global = "%y = call <8 x i16> @llvm.amdgcn.global.load.tr.b128(ptr addrspace(1) %in.at)
        store <8 x i16> %y, ptr addrspace(1) %out.at";
    let columns = (0..256).map(|n| n / 64 * 64 + n % 8 * 8 + n / 8 % 8).collect();
    assert_runs("gfx1201", &kernel("<8 x i16>", global), 32, buffers(columns));
}

#[test]
fn the_a_constraint_gives_an_accumulation_register() {
    let body = r#"%x = load i32, ptr addrspace(1) %in.at
        %kept = call i32 asm "v_accvgpr_write_b32 $0, $1\0As_nop 7", "=a,v"(i32 %x)
        %y = add i32 %kept, 5
        %z = call i32 asm "s_nop 7\0Av_accvgpr_read_b32 $0, $1\0As_nop 7", "=v,a"(i32 %y)
        store i32 %z, ptr addrspace(1) %out.at"#;
    for processor in ["gfx908", "gfx942"] {
        let args = json!([{"buffer": "u32", "len": 2, "expect": [6, 7]}, {"buffer": "u32", "data": [1, 2]}]);
        assert_runs(processor, &kernel("i32", body), 2, args);
    }
}

#[test]
fn preloaded_arguments_are_loaded_only_for_old_firmware() {
    let body = "%x = load i32, ptr addrspace(1) %in.at\nstore i32 %x, ptr addrspace(1) %out.at";
    let args =
        json!([{"buffer": "u32", "len": 2, "expect": [3, 4]}, {"buffer": "u32", "data": [3, 4]}]);
    let code = assert_runs("gfx942", &kernel("i32", body), 2, args);
    code.assert_order(&["s_load_dword", "s_branch", ".p2align 8", "global_load_dword"]);
    let body = code.0.iter().skip_while(|line| !line.starts_with("s_branch"));
    assert_eq!(Code(body.cloned().collect()).count("s_load"), 0);
}

#[test]
fn sums_that_outgrow_the_vgprs_stay_in_accumulation_registers_through_a_loop() {
    let each = |line: &dyn Fn(usize) -> String| (0..16).map(line).collect::<String>();
    let body = format!(
        "br label %loop
         loop:
           %n = phi i32 [0, %entry], [%next, %loop]
           {}
           %at = getelementptr float, ptr addrspace(1) %in, i32 %n
           %row = getelementptr float, ptr addrspace(1) %at, i32 %lane
           %x = load float, ptr addrspace(1) %row
           {}
           %next = add i32 %n, 64
           %more = icmp ult i32 %next, 4096
           br i1 %more, label %loop, label %end
         end:
           {}",
        each(&|i| format!("%s{i} = phi <16 x float> [zeroinitializer, %entry], [%t{i}, %loop]\n")),
        each(&|i| {
            format!(
            "%y{i} = fmul float %x, {i}.0
             %t{i} = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float %x, float %y{i}, <16 x float> %s{i}, i32 0, i32 0, i32 0)\n"
        )
        }),
        each(&|i| format!(
            "%to{i} = getelementptr [16 x <16 x float>], ptr addrspace(1) %out, i32 %lane, i32 {i}
             store <16 x float> %t{i}, ptr addrspace(1) %to{i}\n"
        )),
    );
    let ir =
        kernel("i32", &body).replace("%in) {", r#"%in) "amdgpu-flat-work-group-size"="64,64" {"#);
    let sums: Vec<usize> = (0..64 * 256).map(|n| 128 * (n / 16 % 16)).collect();
    let args = json!([{"buffer": "f32", "len": sums.len(), "expect": sums}, {"buffer": "f32", "data": vec![1; 4096]}]);
    for processor in ["gfx908", "gfx942"] {
        let code = assert_runs(processor, &ir, 64, args.clone());
        let [first, last] = [
            code.0.iter().position(|line| line.starts_with("v_mfma")),
            code.0.iter().position(|line| line.starts_with("s_cbranch")),
        ]
        .map(Option::unwrap);
        let inside = Code(code.0[first..last].to_vec());
        assert_eq!((inside.count("v_mfma"), inside.count("v_accvgpr")), (16, 0), "{inside:#?}");
        assert_eq!(code.count("scratch_") + code.count("buffer_"), 0);
    }
}

#[test]
fn constants_that_a_half_cannot_hold_go_to_registers() {
    let body = "%x = load i32, ptr addrspace(1) %in.at
        %pair = call <2 x float> @llvm.amdgcn.cvt.pk.f32.fp8(i32 -1, i1 true)
        %nan = extractelement <2 x float> %pair, i32 0
        %is.nan = fcmp uno float %nan, 0.0
        %y = select i1 %is.nan, i32 %x, i32 0
        %a = call i32 @llvm.amdgcn.alignbyte(i32 %x, i32 %y, i32 257)
        %b = call i32 @llvm.amdgcn.alignbyte(i32 %a, i32 %x, i32 131073)
        store i32 %b, ptr addrspace(1) %out.at";
    let args = json!([{"buffer": "u32", "len": 1, "expect": [0x0301_0203]}, {"buffer": "u32", "data": [0x0102_0304]}]);
    assert_runs("gfx1201", &kernel("i32", body), 1, args);
}
