//! Attributes and limits: each is honoured, or refused by name.

use egisel::Options;

use crate::support::{Folder, compile, compile_with, launch_everywhere, read};

fn case(name: &str) -> String {
    read(&format!("tests/cases/limits/{name}.ll"))
}

#[track_caller]
fn refusal(ir: &str) -> String {
    match egisel::compile(ir.as_bytes(), &Options::new("gfx900")) {
        Err(egisel::Error::Input { offset: Some(_), message }) => message,
        other => panic!("{:?}", other.map(|program| program.listing())),
    }
}

#[test]
fn a_function_has_its_alignment_and_a_variable_its_section() {
    let first = "define void @first() {\nret void\n}\n@table";
    let (folder, program) =
        (Folder::new(), compile(&case("align-and-section").replace("@table", first)));
    folder
        .write("k.o", program.object())
        .write("k.hsaco", program.code_object().unwrap())
        .write("k.s", program.listing());
    folder.run("llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu=gfx900 -filetype=obj k.s -o mc.o");
    for object in ["k.o", "k.hsaco", "mc.o"] {
        let symbols = folder.run(&format!("llvm-objdump-22 -t {object}"));
        let line = |name: &str| symbols.lines().find(|line| line.ends_with(name)).unwrap();
        let address = u64::from_str_radix(&line(" k")[..16], 16).unwrap();
        assert!(
            address > 0 && address % 4096 == 0 && line(" table").contains(" .tables\t"),
            "{symbols}"
        );
    }
}

#[test]
fn register_counts_are_limits() {
    let with = |attribute: &str| {
        let program = compile(
            &case("num-vgpr").replace("\"amdgpu-num-vgpr\"=\"32\" {", &format!("{attribute} {{")),
        );
        program.statistics().remove(0)
    };
    assert!(with("").vgprs > 32 && with("\"amdgpu-num-vgpr\"=\"32\"").vgprs <= 32);
    let scalars = |attribute: &str| {
        let make = |i| format!("%s{i} = call i32 asm sideeffect \"s_mov_b32 $0, 0\", \"=s\"()\n");
        let read = |i| format!("call void asm sideeffect \"\", \"s\"(i32 %s{i})\n");
        let body: String = (0..50).map(make).chain((0..50).map(read)).collect();
        compile(&format!("define amdgpu_kernel void @k() {attribute} {{\n{body}ret void\n}}"))
            .statistics()[0]
            .sgprs
    };
    assert!(scalars("") >= 50 && scalars("\"amdgpu-num-sgpr\"=\"40\"") <= 40);
}

#[test]
fn an_unknown_attribute_of_the_target_gets_a_warning() {
    let warnings = |attribute| {
        compile(&format!("define void @f() {attribute} {{\nret void\n}}")).warnings().join("\n")
    };
    assert!(warnings("\"amdgpu-num-vgprs\"=\"8\"").contains("amdgpu-num-vgprs"));
    assert_eq!(warnings("\"amdgpu-no-heap-ptr\" \"amdgpu-memory-bound\"=\"true\""), "");
}

#[test]
fn the_stack_limit_holds_for_a_chain_of_calls() {
    assert!(refusal(&case("stack-sum-over-limit")).contains("160000 bytes of private memory"));
}

#[test]
fn temporaries_that_live_in_turn_share_a_slot() {
    let program = compile(&read("tests/cases/faults/frame-disjoint-lifetimes.ll"));
    assert!(program.statistics().iter().all(|function| function.scratch < 17 << 10));
}

#[test]
fn a_kernel_has_only_the_lds_that_it_reaches() {
    let lds = |case: &str, kernel: &str| {
        let figures = compile(&read(&format!("tests/cases/faults/{case}.ll"))).statistics();
        figures.iter().find(|function| function.name == kernel).unwrap().lds
    };
    assert_eq!(
        ["tiled", "pooled"].map(|kernel| lds("dynamic-lds-shared-helper", kernel)),
        [40 << 10, 0]
    );
    assert_eq!(["ab", "bc", "ca"].map(|kernel| lds("lds-helper-chain", kernel)), [48 << 10; 3]);
}

#[test]
fn a_listing_names_what_its_object_does() {
    let (folder, program) = (Folder::new(), compile(&case("listing-name-escapes")));
    folder.write("k.o", program.object()).write("k.s", program.listing());
    folder.run("llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu=gfx900 -filetype=obj k.s -o mc.o");
    assert_eq!(
        ["k.o", "mc.o"].map(|object| folder.run(&format!("llvm-nm-22 -j {object}"))),
        ["a\tb\n"; 2]
    );
}

#[test]
fn what_the_emulator_lacks_is_inconclusive() {
    let folder = Folder::new();
    let report = folder.write("k.ll", case("check-smid")).run("egisel check k.ll --mcpu gfx942");
    assert!(report.starts_with("k: inconclusive: hardware register 4"), "{report}");
}

#[test]
fn bfloat_keeps_its_denormals_where_float_flushes() {
    let ir = "define amdgpu_kernel void @k(ptr addrspace(1) %p) \"denormal-fp-math-f32\"=\"preserve-sign,preserve-sign\" {
          %a = load bfloat, ptr addrspace(1) %p
          %sum = fadd bfloat %a, %a
          %product = fmul bfloat %a, 0xR4040
          %positive = fcmp ogt bfloat %a, 0xR0000
          %flag = select i1 %positive, bfloat 0xR3F80, bfloat 0xR0000
          %one = insertelement <3 x bfloat> poison, bfloat %sum, i32 0
          %two = insertelement <3 x bfloat> %one, bfloat %product, i32 1
          %all = insertelement <3 x bfloat> %two, bfloat %flag, i32 2
          store <3 x bfloat> %all, ptr addrspace(1) %p, align 2
          ret void
        }";
    let launch = r#"[{"kernel": "k", "grid": [1], "workgroup": [1], "args": [{"buffer": "u16", "data": [3, 0, 0], "expect": [6, 9, 16256]}]}]"#;
    launch_everywhere(ir, 3, launch);
    let quick = compile_with(&ir.replace("math-f32", "math"), &Options::new("gfx900"));
    assert!(!quick.listing().contains("_f64"), "with every type flushed, `float` will do");
}

#[test]
fn zero_waves_per_eu_asks_for_nothing() {
    let code = |attribute: &str| {
        let ir = format!(
            "define amdgpu_kernel void @k(ptr addrspace(1) %p) {attribute} {{ store i32 1, ptr addrspace(1) %p\nret void }}"
        );
        crate::support::compile(&ir).object().to_vec()
    };
    assert!(code(r#""amdgpu-waves-per-eu"="0, 0""#) == code(""));
}
