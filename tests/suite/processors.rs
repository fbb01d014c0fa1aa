//! What sets the processors apart.

use egisel::Options;

use crate::listings::assert_round_trip;
use crate::support::{Code, FAMILIES, Folder, compile_with, llc_flags, read, sources, text};

/// A kernel that replaces each lane's `%x` with the `%y` that `body` makes.
fn kernel(ty: &str, body: &str) -> String {
    format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %data) {{
           %lane = call i32 @llvm.amdgcn.workitem.id.x()
           %at = getelementptr {ty}, ptr addrspace(1) %data, i32 %lane
           %x = load {ty}, ptr addrspace(1) %at
           {body}
           store {ty} %y, ptr addrspace(1) %at
           ret void
         }}\n"
    )
}

fn launch(lanes: usize, buffer: serde_json::Value) -> String {
    serde_json::json!([{"kernel": "k", "grid": [lanes], "workgroup": [lanes], "args": [buffer]}])
        .to_string()
}

#[test]
fn listings_assemble_to_the_same_object_in_every_family() {
    let files = ["tests/cases/inputs", "tests/cases/lowering", "examples"];
    for source in files.into_iter().flat_map(sources) {
        for processor in FAMILIES {
            println!("{} for {processor}", source.display());
            let ir = std::fs::read_to_string(&source).unwrap();
            let program =
                compile_with(&crate::support::for_any_wave(&ir), &Options::new(processor));
            assert_round_trip(
                &program,
                "amdgcn-amd-amdhsa",
                &llc_flags(processor)["-mcpu=".len()..],
            );
        }
    }
}

#[test]
fn an_address_in_scattered_registers_assembles_to_the_same_object() {
    for processor in ["gfx1010", "gfx1030", "gfx1100", "gfx1201"] {
        let program =
            compile_with(&read("tests/filetests/finish/nsa.ll"), &Options::new(processor));
        assert_round_trip(&program, "amdgcn-amd-amdhsa", processor);
    }
}

#[test]
fn each_processor_and_target_id_has_llcs_elf_flags() {
    let ir = "target triple = \"amdgcn-amd-amdhsa\"\ndefine amdgpu_kernel void @k() { ret void }";
    let folder = Folder::new();
    let ids = ["gfx90a:sramecc-:xnack+", "gfx942:sramecc+", "gfx908:xnack-", "gfx1010:xnack+"];
    for id in egisel_isa::Target::all().iter().map(|target| target.name).chain(ids) {
        folder
            .write("k.ll", ir)
            .run(&format!("llc-22 {} -filetype=obj k.ll -o k.o", llc_flags(id)));
        let program = compile_with(ir, &Options::new(id));
        assert_eq!(program.object()[48..52], folder.read("k.o")[48..52], "{id}");
        assert!(program.listing().contains(&format!("amdhsa--{id}\"")), "{id}");
    }
}

#[test]
fn the_targets_command_lists_processors_and_describes_one() {
    let folder = Folder::new();
    let list = folder.run("egisel targets");
    let (supported, rest) = list.split_once("Not supported yet").unwrap();
    assert!(supported.contains("gfx1030 gfx1031") && rest.contains("gfx1250"), "{list}");
    let one = folder.run("egisel targets gfx90a:xnack-");
    assert!(one.contains("mai-insts") && !one.contains("  xnack\n"), "{one}");
    let refused = folder.output("egisel", &["targets", "gfx1250"]);
    assert!(text(&refused.stderr).contains("not supported yet"), "{refused:?}");
}

#[test]
fn an_intrinsic_that_a_processor_lacks_is_named_with_it() {
    let product = "%v = call <4 x i32> @llvm.amdgcn.mfma.i32.16x16x16i8(i32 %x, i32 %x, <4 x i32> zeroinitializer, i32 0, i32 0, i32 0)
        %y = extractelement <4 x i32> %v, i32 0";
    let dot = "%y = call i32 @llvm.amdgcn.sdot4(i32 %x, i32 %x, i32 %x, i1 false)";
    let rows = "%y = call i32 @llvm.amdgcn.permlane16.i32(i32 %x, i32 %x, i32 1, i32 2, i1 false, i1 false)";
    let shift = "%y = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %x, i32 312, i32 15, i32 15, i1 false)";
    let image = "%y = call i32 @llvm.amdgcn.image.load.1d.i32.i32(i32 1, i32 %x, <8 x i32> zeroinitializer, i32 0, i32 0)";
    for (body, name, has, lacks) in [
        (product, "mfma.i32.16x16x16i8", "gfx90a", "gfx942"),
        (product, "mfma.i32.16x16x16i8", "gfx908", "gfx1030"),
        (dot, "sdot4", "gfx1030", "gfx1010"),
        (rows, "permlane16", "gfx1010", "gfx803"),
        (shift, "dpp", "gfx803", "gfx1030"),
        (image, "image", "gfx90a", "gfx942"),
    ] {
        let ir = kernel("i32", body);
        compile_with(&ir, &Options::new(has));
        let error = egisel::compile(ir.as_bytes(), &Options::new(lacks)).err().unwrap().to_string();
        assert!(error.contains(name) && error.contains(lacks), "{error}");
    }
}

#[test]
fn the_wait_that_llc_omits_before_a_barrier_is_a_fault_and_ours_is_there() {
    let folder = Folder::new();
    for extension in ["ll", "json"] {
        let name = format!("tests/cases/faults/waitcnt-back-edge.{extension}");
        folder.write(&format!("k.{extension}"), read(&name));
    }
    for processor in ["gfx90a", "gfx942"] {
        folder.run(&format!("egisel run k.ll k.json --mcpu {processor}"));
        folder.run(&format!("llc-22 -O3 -mcpu={processor} -filetype=obj k.ll -o k.o"));
        let output = folder.output("egisel", &["run", "k.o", "k.json"]);
        assert!(!output.status.success() && text(&output.stdout).contains("LDS"), "{output:?}");
    }
}

#[test]
fn the_ir_chooses_the_size_of_wave_unless_the_caller_does() {
    let ir = |size| {
        format!(
            r#"define amdgpu_kernel void @k() #0 {{ ret void }}
               attributes #0 = {{ "target-features"="+wavefrontsize{size}" }}"#
        )
    };
    for (processor, features, stated, expected) in [
        ("gfx1030", "", 32, 32),
        ("gfx1030", "", 64, 64),
        ("gfx1030", "+wavefrontsize32", 64, 32),
        ("gfx1030:wavefrontsize64+", "", 32, 64),
    ] {
        let options = Options { features: features.into(), ..Options::new(processor) };
        let listing = compile_with(&ir(stated), &options).listing();
        assert!(listing.contains(&format!(".wavefront_size: {expected}")), "{listing}");
    }
}

#[test]
fn lanes_cross_as_far_as_the_processor_lets_them() {
    let permute = "%y = call i32 @llvm.amdgcn.ds.bpermute(i32 140, i32 %x)";
    let rows = "%y = call i32 @llvm.amdgcn.permlanex16.i32(i32 0, i32 %x, i32 286331153, i32 572662306, i1 false, i1 false)";
    let count = "%all = call i64 @llvm.amdgcn.ballot.i64(i1 true)
        %n = call i64 @llvm.ctpop.i64(i64 %all)\n%y = trunc i64 %n to i32";
    type Case = (&'static str, &'static str, fn(u32) -> u32);
    let cases: [Case; 8] = [
        ("gfx942", permute, |_| 35),
        ("gfx1030", permute, |lane| lane / 32 * 32 + 3),
        ("gfx1030:wavefrontsize64+", permute, |lane| lane / 32 * 32 + 3),
        ("gfx1201", permute, |lane| lane / 32 * 32 + 3),
        ("gfx1201:wavefrontsize64+", permute, |_| 35),
        ("gfx1010", rows, |lane| (lane & !15 ^ 16) + 1 + lane / 8 % 2),
        ("gfx1010", count, |_| 32),
        ("gfx1010:wavefrontsize64+", count, |_| 64),
    ];
    for (processor, body, expected) in cases {
        let (data, expect): (Vec<_>, Vec<_>) = (0..64).map(|lane| (lane, expected(lane))).unzip();
        let buffer = serde_json::json!({"buffer": "u32", "data": data, "expect": expect});
        let folder = Folder::new();
        folder.write("k.ll", kernel("i32", body)).write("k.json", launch(64, buffer));
        for how in ["-O3", "--interpret"] {
            folder.run(&format!("egisel run k.ll k.json --mcpu {processor} {how}"));
        }
    }
}

#[test]
fn a_large_angle_is_reduced_for_gfx803() {
    let ir = kernel("float", "%y = call float @llvm.sin.f32(float %x)");
    let angles = [0.5f32, -3.0, 2000.0, -2500.0];
    let buffer = serde_json::json!({"buffer": "f32", "data": angles, "expect": angles.map(f32::sin), "abs": 0.001});
    Folder::new().launch(&compile_with(&ir, &Options::new("gfx803")), &launch(4, buffer));
}

#[test]
fn a_float_sum_is_one_atomic_only_where_that_is_right() {
    let coarse = ", !amdgpu.no.fine.grained.memory !0";
    let careless = ", !amdgpu.no.fine.grained.memory !0, !amdgpu.ignore.denormal.mode !0";
    for (processor, ty, promises, is_native) in [
        ("gfx90a", "float", careless, true),
        ("gfx90a", "float", coarse, false),
        ("gfx90a", "double", coarse, true),
        ("gfx90a", "double", "", false),
        ("gfx942", "float", "", true),
        ("gfx1030", "float", careless, false),
    ] {
        let ir = format!(
            r#"define amdgpu_kernel void @k(ptr addrspace(1) %p) {{
                 %old = atomicrmw fadd ptr addrspace(1) %p, {ty} 0.5 syncscope("agent") monotonic{promises}
                 ret void
               }}
               !0 = !{{}}"#
        );
        let program = compile_with(&ir, &Options::new(processor));
        assert_eq!(program.listing().contains("atomic_add_f"), is_native, "{processor} {ty}");
        let element = if ty == "float" { "f32" } else { "f64" };
        let buffer = serde_json::json!({"buffer": element, "data": [1.0], "expect": [36.0]});
        Folder::new().launch(&program, &launch(70, buffer));
    }
}

#[test]
fn no_branch_on_gfx1010_goes_over_63_dwords() {
    for count in 56..66 {
        let body = format!(
            r#"%skips = icmp eq i32 %lane, 0
               br i1 %skips, label %done, label %long
             long:
               call void asm sideeffect "{}", ""()
               br label %done
             done:
               %y = add i32 %x, 1"#,
            "s_sleep 0\\0A".repeat(count)
        );
        let program = compile_with(&kernel("i32", &body), &Options::new("gfx1010"));
        assert_eq!(program.listing().contains("s_nop"), count == 63, "{count}");
        let buffer = serde_json::json!({"buffer": "u32", "data": [1, 2], "expect": [2, 3]});
        Folder::new().launch(&program, &launch(2, buffer));
    }
}

#[test]
fn pairs_of_floats_are_computed_at_once_where_that_exists() {
    let body = "%square = fmul <4 x float> %x, %x\n%y = fsub <4 x float> %square, %x";
    let data: Vec<f32> = (0..8).map(|n| n as f32).collect();
    let expect: Vec<f32> = data.iter().map(|x| x * x - x).collect();
    let buffer = serde_json::json!({"buffer": "f32", "data": data, "expect": expect});
    for (processor, count) in [("gfx90a", 4), ("gfx942", 4), ("gfx908", 0)] {
        let program = compile_with(&kernel("<4 x float>", body), &Options::new(processor));
        assert_eq!(Code::of(&program, "k").count("v_pk_"), count, "{processor}");
        Folder::new().launch(&program, &launch(2, buffer.clone()));
    }
}

#[test]
fn a_buffer_takes_float_atomics_of_each_type() {
    for (update, ty, value, element, expect) in [
        ("fadd", "float", "0.5", "f32", [5.0, 1.0]),
        ("fadd", "<2 x half>", "<half 0.5, half 2.0>", "f16", [5.0, 17.0]),
        ("fadd", "double", "0.5", "f64", [5.0, 1.0]),
        ("fmax", "double", "3.0", "f64", [3.0, 1.0]),
    ] {
        let ir = format!(
            "define amdgpu_kernel void @k(<4 x i32> %buffer) {{
               %old = call {ty} @llvm.amdgcn.raw.buffer.atomic.{update}({ty} {value}, <4 x i32> %buffer, i32 0, i32 0, i32 0)
               ret void
             }}"
        );
        let buffer = serde_json::json!({"buffer": element, "data": [1.0, 1.0], "expect": expect, "as": {"records": {}}});
        let folder = Folder::new();
        folder.write("k.ll", ir).write("k.json", launch(8, buffer));
        for how in ["--mcpu gfx90a", "--mcpu gfx942", "--interpret"] {
            folder.run(&format!("egisel run k.ll k.json {how}"));
        }
    }
}
