//! Shaders as Mesa and PAL hand them over. llc's object and egisel's run on one launch.

use egisel::Options;

use crate::images::{SAMPLER, image};
use crate::support::{Code, Folder, compile_with, llc_flags, read, with_attributes_for};

const PROCESSORS: [&str; 7] = [
    "gfx803",
    "gfx900",
    "gfx1030",
    "gfx1030:wavefrontsize64+",
    "gfx1100",
    "gfx1150:wavefrontsize64+",
    "gfx1201",
];
/// Where the emulator puts the first argument's buffer.
const FIRST_BUFFER: u64 = egisel_emulator::buffer_address(0);

fn case(name: &str) -> String {
    read(&format!("tests/cases/shaders/{name}.ll"))
}

/// A folder with `llc.o`, and egisel's `0.o` and `3.o`.
fn objects(ir: &str, processor: &str) -> Folder {
    let folder = Folder::new();
    folder
        .write("k.ll", ir)
        .run(&format!("llc-22 {} -filetype=obj k.ll -o llc.o", llc_flags(processor)));
    for level in [0, 3] {
        let options = Options { level, check_passes: true, ..Options::new(processor) };
        folder.write(&format!("{level}.o"), compile_with(ir, &options).object());
    }
    folder
}

/// Runs `main` on four work-items, of which those in `live` start active.
#[track_caller]
fn run_on(processors: &[&str], ir: &str, live: u8, args: &str) {
    for processor in processors {
        println!("for {processor}");
        let lanes = if processor.len() == "gfx1030".len() { 32 } else { 64 };
        let folder = objects(&with_attributes_for(processor, ir), processor);
        let shader = format!(
            r#"{{"live": {live}, "wave_size": {lanes}, "attributes": [[0, 1, 0], [0, 0, 1]]}}"#
        );
        folder.write("k.json", format!(r#"[{{"kernel": "main", "grid": [4], "workgroup": [4], "shader": {shader}, "args": [{args}]}}]"#));
        let results = ["llc.o", "0.o", "3.o"].map(|object| {
            let report: serde_json::Value =
                serde_json::from_str(&folder.run(&format!("egisel run {object} k.json --json")))
                    .unwrap();
            report[0]["args"].clone()
        });
        assert!(
            results[0].is_array() && results.iter().all(|buffers| *buffers == results[0]),
            "{results:?}"
        );
    }
}

/// A first buffer that must end as `expected`, which takes no SGPR, and each lane's pointer into it.
fn out(expected: [u32; 4]) -> [String; 2] {
    let pointers = [0, 4, 8, 12].map(|offset| FIRST_BUFFER + offset);
    [
        format!(
            r#"{{"buffer": "u32", "len": 16, "as": {{"export": "null"}}, "expect": {expected:?}}}"#
        ),
        format!(r#"{{"buffer": "u64", "data": {pointers:?}, "as": "lanes"}}"#),
    ]
}

const IDS: &str = r#"{"buffer": "u32", "data": [0, 1, 2, 3], "as": "lanes"}"#;

/// The pairs of `.AMDGPU.config`.
fn configuration(folder: &Folder, object: &str) -> Vec<(u32, u32)> {
    folder.run(&format!("llvm-objcopy-22 --dump-section .AMDGPU.config=config {object} unused"));
    let pairs = folder
        .read("config")
        .as_chunks::<8>()
        .0
        .iter()
        .map(|&pair| u64::from_le_bytes(pair))
        .collect::<Vec<_>>();
    pairs.into_iter().map(|pair| (pair as u32, (pair >> 32) as u32)).collect()
}

#[test]
fn mesas_arguments_follow_the_implicit_buffer() {
    let [buffer, pointers] = out([7; 4]);
    let args = format!(r#"{buffer}, {{"value": "u32", "data": [7]}}, {pointers}"#);
    run_on(&PROCESSORS, &case("first-sgpr"), 15, &args);
    run_on(&PROCESSORS, &case("first-sgpr").replace("mesa-mesa3d", "amd-amdpal"), 15, &args);
    assert_eq!(
        Code::of(&compile_with(&case("first-sgpr"), &Options::new("gfx900")), "main").count(", s2"),
        1
    );
    let args =
        format!(r#"{buffer}, {{"buffer": "u32", "data": [7], "as": "implicit"}}, {pointers}"#);
    run_on(&PROCESSORS, &case("implicit-buffer-ptr"), 15, &args);
}

#[test]
fn a_short_pointer_has_the_high_half_that_is_stated() {
    let [buffer, pointers] = out([9; 4]);
    let table =
        r#"{"buffer": "u32", "data": [8, 9], "as": "implicit"}, {"value": "u32", "data": [4]}"#;
    let high = format!("{:#x}", egisel_emulator::buffer_address(1) >> 32);
    run_on(
        &PROCESSORS,
        &case("high-bits").replace("0xffff8000", &high),
        15,
        &format!("{buffer}, {table}, {pointers}"),
    );
}

#[test]
fn a_shader_may_turn_its_own_lanes_on() {
    let [buffer, pointers] = out([0, 1, 2, 3]);
    // Only four lanes have a pointer.
    let four = case("init-exec").replace("i64 -1", "i64 15");
    run_on(&PROCESSORS[1..], &four, 1, &format!("{buffer}, {IDS}, {pointers}"));
    let [buffer, pointers] = out([0, 1, 2, 0]);
    let counted = case("init-exec")
        .replace("(i32 %id", "(i32 inreg %counts, i32 %id")
        .replace("exec(i64 -1", "exec.from.input(i32 %counts, i32 8");
    run_on(
        &PROCESSORS[1..],
        &counted,
        1,
        &format!(r#"{buffer}, {{"value": "u32", "data": [33537]}}, {IDS}, {pointers}"#),
    );
    Code::of(&compile_with(&case("init-exec"), &Options::new("gfx1030")), "main")
        .assert_order(&["exec_lo, -1", "global_store"]);
}

#[test]
fn a_shader_has_the_lds_that_it_uses() {
    let args = format!(r#"{{"buffer": "u32", "len": 4, "expect": [1, 0, 3, 2]}}, {IDS}"#);
    for name in ["lds-in-shader", "lds-external"] {
        run_on(&PROCESSORS, &case(name), 15, &args);
    }
    let units =
        |pairs: Vec<(u32, u32)>| pairs.iter().find(|pair| pair.0 == 0xb84c).unwrap().1 >> 15 & 511;
    let own = objects(&case("lds-in-shader"), "gfx900");
    assert_eq!(["llc.o", "3.o"].map(|object| units(configuration(&own, object))), [1, 1]);
    let linked = objects(&case("lds-external"), "gfx900");
    assert!(linked.run("llvm-readelf-22 -r 3.o").contains("R_AMDGPU_ABS32_LO"));
    let [theirs, ours] = ["llc.o", "3.o"].map(|object| {
        let symbols = linked.run(&format!("llvm-readelf-22 -s {object}"));
        symbols
            .lines()
            .find(|line| line.ends_with(" tile"))
            .unwrap()
            .split_once(':')
            .unwrap()
            .1
            .to_owned()
    });
    assert_eq!(ours, theirs);
}

#[test]
fn a_pixel_shader_gets_only_the_inputs_that_it_reads() {
    let ir = case("pixel-inputs");
    let barycentrics =
        r#"{"buffer": "f32", "data": [0.1, 0.2, 0.3, 0.2, 0.1, 0.4, 0.3, 0.4], "as": "lanes"}"#;
    let unread = r#"{"buffer": "u32", "len": 8, "as": "lanes"}"#;
    let returned = r#"{"buffer": "u32", "len": 4, "as": "returned"}"#;
    let args = format!(
        r#"{}, {SAMPLER}, {{"value": "u32", "data": [0]}}, {unread}, {barycentrics}, {returned}"#,
        image("2d")
    );
    run_on(&PROCESSORS, &ir, 15, &args);
    run_on(&PROCESSORS, &ir.replace("mesa-mesa3d", "amd-amdpal"), 15, &args);
    let folder = objects(&ir, "gfx900");
    let [theirs, ours] = ["llc.o", "3.o"].map(|object| configuration(&folder, object));
    assert!(ours.contains(&(0x286cc, 2)) && ours[1..] == theirs[1..], "{ours:x?} and {theirs:x?}");
    let program = compile_with(&ir, &Options::new("gfx900"));
    let code = Code::of(&program, "main");
    assert!(
        code.count("m0") == 1 && code.count("dmask:0x1") == 1 && program.statistics()[0].vgprs <= 4,
        "{code:#?}"
    );
}

#[test]
fn every_stage_may_use_a_stack() {
    let [buffer, pointers] = out([0, 11, 22, 33]);
    // Merged stages have their scratch offset in s5, and PAL's table in s8.
    let scalars = r#"{"value": "u32", "data": [1048576, 0, 0, 0, 0, 0, 0, 0, 1048576, 11]}"#;
    for system in ["mesa-mesa3d", "amd-amdpal"] {
        for stage in ["cs", "vs", "gs", "hs", "ps"] {
            println!("for {system} {stage}");
            let ir = format!(
                "target triple = \"amdgcn-{system}\"
                 define amdgpu_{stage} void @main(<8 x i32> inreg %system, i32 inreg %table, i32 inreg %scale, i32 %id, ptr addrspace(1) %out) {{
                   %array = alloca [300 x i32], align 4, addrspace(5)
                   %at = getelementptr i32, ptr addrspace(5) %array, i32 %id
                   %value = mul i32 %id, %scale
                   store volatile i32 %value, ptr addrspace(5) %at
                   %back = load volatile i32, ptr addrspace(5) %at
                   store i32 %back, ptr addrspace(1) %out
                   ret void
                 }}"
            );
            run_on(&PROCESSORS, &ir, 15, &format!("{buffer}, {scalars}, {IDS}, {pointers}"));
        }
    }
}

#[test]
fn the_listing_of_a_primitive_export_assembles() {
    let folder = Folder::new();
    let listing = compile_with(&case("export-prim"), &Options::new("gfx1030")).listing();
    assert!(listing.contains("exp prim v0"));
    folder
        .write("k.s", listing)
        .run("llvm-mc-22 -triple=amdgcn-mesa-mesa3d -mcpu=gfx1030 -filetype=obj k.s -o k.o");
}

#[test]
fn dump_code_puts_a_disassembly_in_the_object() {
    let ir = case("first-sgpr").replace("%out) {", "%out) \"target-features\"=\"+DumpCode\" {");
    let folder = objects(&ir, "gfx900");
    let [theirs, ours] = ["llc.o", "3.o"].map(|object| {
        folder.run(&format!("llvm-objcopy-22 --dump-section .AMDGPU.disasm=text {object} unused"));
        let text = crate::support::text(&folder.read("text"));
        text.split_whitespace().filter(|word| !word.starts_with("BB")).collect::<Vec<_>>().join(" ")
    });
    assert_eq!(ours, theirs);
}
