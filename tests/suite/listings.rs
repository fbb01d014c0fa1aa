//! A listing assembles to the object that egisel writes itself.

use std::fs;
use std::process::Command;

use egisel::{Options, Program};

use crate::support::{Folder, compile, compile_with, path, read, sources};

/// The sections' bytes, the relocations' places and kinds, and the exported symbols.
fn contents(folder: &Folder, object: &str) -> Vec<String> {
    let sections =
        folder.output("llvm-readelf-22", &["-x.text", "-x.rodata", "-x.data", "-x.note", object]);
    let sections = crate::support::text(&sections.stdout);
    let mut lines: Vec<String> =
        sections.lines().filter(|line| line.starts_with("0x")).map(String::from).collect();
    let relocations = folder.run(&format!("llvm-readelf-22 -r {object}"));
    let place_and_kind =
        |line: &str| line.split_whitespace().step_by(2).take(2).collect::<String>();
    lines.extend(relocations.lines().filter(|line| line.contains("R_AMDGPU")).map(place_and_kind));
    lines.push(folder.run(&format!("llvm-nm-22 --extern-only --print-size {object}")));
    lines.sort();
    lines
}

#[track_caller]
pub fn assert_round_trip(program: &Program, triple: &str, processor: &str) {
    let folder = Folder::new();
    folder.write("k.s", program.listing()).write("ours.o", program.object());
    folder.run(&format!(
        "llvm-mc-22 -triple={triple} -mcpu={processor} -filetype=obj k.s -o theirs.o"
    ));
    assert_eq!(contents(&folder, "ours.o"), contents(&folder, "theirs.o"));
    let header = |name| folder.read(name)[..24].to_vec();
    let flags = |name| folder.read(name)[48..52].to_vec();
    assert_eq!((header("ours.o"), flags("ours.o")), (header("theirs.o"), flags("theirs.o")));
}

#[test]
fn every_case_assembles_to_the_same_object() {
    for source in
        ["tests/cases/faults", "tests/filetests/select/idioms", "tests/cases/inputs", "examples"]
            .into_iter()
            .flat_map(sources)
    {
        println!("{}", source.display());
        assert_round_trip(
            &compile(&fs::read_to_string(source).unwrap()),
            "amdgcn-amd-amdhsa",
            "gfx900",
        );
    }
}

#[test]
fn the_round_trip_tool_accepts_the_examples() {
    let mut command = Command::new(path("tools/roundtrip"));
    command.current_dir(path("")).arg("examples").env("EGISEL", env!("CARGO_BIN_EXE_egisel"));
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn the_target_id_and_the_code_object_version_reach_both_forms() {
    let options =
        Options { code_object_version: Some(5), ..Options::new("gfx906:xnack-:sramecc+") };
    let program = compile_with(&read("examples/matmul.ll"), &options);
    assert!(program.listing().contains("amdgcn-amd-amdhsa--gfx906:sramecc+:xnack-"));
    assert_eq!(program.object()[8], 3, "the ABI version of code object v5");
    assert_round_trip(&program, "amdgcn-amd-amdhsa", "gfx906 -mattr=-xnack,+sramecc");
}

#[test]
fn names_that_look_like_syntax_stay_names() {
    let kernel = |name: &str| {
        format!(
            r#"@"{name}\22v" = addrspace(1) global [5 x i8] c"a;\22\0Ab"
            define amdgpu_kernel void @"{name}"(ptr addrspace(1) %"{name}") {{
              store ptr addrspace(1) @"{name}\22v", ptr addrspace(1) %"{name}"
              ret void
            }}
            "#
        )
    };
    let names = ["s0", "vcc", "n", "true", "12", "a b", "a;b", "x: #y", "größe", "it's"];
    assert_round_trip(&compile(&names.map(kernel).concat()), "amdgcn-amd-amdhsa", "gfx900");
}

#[test]
fn a_listing_states_nothing_that_the_assembler_assumes() {
    let listing = compile("define amdgpu_kernel void @k() { ret void }").listing();
    for implied in ["ieee_mode", "dx10_clamp", "exception", "round_mode", "reserve_xnack_mask"] {
        assert!(!listing.contains(implied), "{listing}");
    }
}
