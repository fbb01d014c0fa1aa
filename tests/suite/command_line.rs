//! `egisel compile` as scripts and people use it.

use std::fs;
use std::process::Stdio;

use crate::support::{Folder, compile, read, text};

const EMPTY: &str = "define amdgpu_kernel void @k() {\n  ret void\n}\n";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("k.ll", read("examples/matmul.ll")).write("empty.ll", EMPTY);
    folder
}

/// Runs `egisel compile`, which must fail with `status` and print no result. Returns its message.
#[track_caller]
fn failure(folder: &Folder, arguments: &str, status: i32) -> String {
    let output =
        folder.output("egisel", &format!("compile {arguments}").split(' ').collect::<Vec<_>>());
    assert_eq!(output.status.code(), Some(status), "{}", text(&output.stderr));
    assert_eq!(text(&output.stdout), "");
    text(&output.stderr)
}

#[test]
fn the_extension_picks_the_form() {
    let (folder, program) = (folder(), compile(&read("examples/matmul.ll")));
    for (name, bytes) in [
        ("k.s", program.listing().into()),
        ("k.o", program.object()),
        ("k.hsaco", program.code_object().unwrap()),
    ] {
        assert_eq!(folder.run(&format!("egisel compile k.ll -o {name}")), "");
        assert!(folder.read(name) == bytes, "{name}");
    }
    assert_eq!(folder.run("egisel compile k.ll"), program.listing());
    assert!(failure(&folder, "k.ll -o k.exe", 2).contains("--filetype"));
}

#[test]
fn standard_input_and_paths_with_spaces_work() {
    let folder = folder();
    let mut command = folder.command("egisel");
    command
        .args(["compile", "-", "-o", "my kernel.o"])
        .stdin(fs::File::open(folder.join("k.ll")).unwrap());
    assert!(command.status().unwrap().success());
    assert!(folder.read("my kernel.o") == compile(&read("examples/matmul.ll")).object());
}

#[test]
fn a_refusal_names_the_place_and_leaves_the_old_output() {
    let folder = folder();
    folder
        .write("bad.ll", EMPTY.replace("  ret", "  %x = frobnicate i32 1\n  ret"))
        .write("old.o", "precious");
    let message = failure(&folder, "bad.ll --mcpu gfx900 -o old.o --stats stats.json", 1);
    assert!(
        message.starts_with("error: bad.ll:2:8: ") && message.contains("%x = frobnicate i32 1"),
        "{message}"
    );
    assert_eq!(folder.read("old.o"), b"precious");
    assert_eq!(fs::read_dir(folder.join(".")).unwrap().count(), 4, "no file is left behind");
}

#[test]
fn missing_files_and_folders_are_named() {
    assert!(failure(&folder(), "absent.ll", 1).contains("cannot read absent.ll"));
    assert!(failure(&folder(), "k.ll -o absent/k.o", 1).contains("cannot write absent/k.o"));
}

#[test]
fn the_processor_comes_from_the_flag_then_the_ir() {
    let folder = folder();
    assert!(failure(&folder, "empty.ll", 2).contains("--mcpu"));
    assert!(failure(&folder, "empty.ll --mcpu gfx9000", 2).contains("gfx900, "));
    assert!(folder.run("egisel compile k.ll").contains("--gfx900"));
    let overridden = folder.output("egisel", &["compile", "k.ll", "--mcpu", "gfx906"]);
    assert!(text(&overridden.stdout).contains("--gfx906"));
    assert!(text(&overridden.stderr).starts_with("warning: k.ll: compiling for gfx906"));
}

#[test]
fn another_architecture_is_refused() {
    let folder = folder();
    folder.write("host.ll", "target triple = \"x86_64-pc-linux-gnu\"\n");
    assert!(failure(&folder, "host.ll --mcpu gfx900", 1).contains("x86_64-pc-linux-gnu"));
}

#[test]
fn statistics_describe_each_function() {
    let folder = folder();
    folder.run("egisel compile empty.ll --mcpu gfx900:xnack- -o k.o --stats stats.json");
    let stats: serde_json::Value = serde_json::from_slice(&folder.read("stats.json")).unwrap();
    let function = &stats["functions"][0];
    assert_eq!(function["name"], "k");
    for (key, value) in
        [("instructions", 1), ("bytes", 4), ("agprs", 0), ("scratch", 0), ("lds", 0)]
    {
        assert_eq!(function[key], value, "{key}");
    }
    assert!(["sgprs", "vgprs", "waves"].iter().all(|key| function[key].is_u64()));
}

#[test]
fn dumps_times_and_remarks_go_to_standard_error() {
    let flags =
        ["--dump=lower,allocate", "--time-passes", "-pass-remarks-analysis=kernel-resource-usage"];
    let output =
        folder().output("egisel", &[&["compile", "k.ll", "-filetype=null"], &flags[..]].concat());
    let errors = text(&output.stderr);
    for part in [
        "\"matmul\" after lower",
        "\"matmul\" after allocate",
        "  total",
        "LDS Size [bytes/block]: 512",
    ] {
        assert!(errors.contains(part), "{errors}");
    }
    assert!(
        output.status.success() && output.stdout.is_empty() && !errors.contains("after select")
    );
}

#[test]
fn llcs_spellings_give_the_same_object() {
    let folder = folder();
    folder.run(
        "egisel compile k.ll --mcpu gfx900 --mattr -xnack -O1 --code-object-version 5 -o ours.o",
    );
    folder.run(
        "egisel compile -march=amdgcn -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -mattr=-xnack -O3 -O1 \
         -filetype=obj -relocation-model=pic -amdhsa-code-object-version=5 -verify-machineinstrs \
         -asm-verbose=false -disable-verify k.ll -o theirs",
    );
    assert!(folder.read("ours.o") == folder.read("theirs"));
    assert!(failure(&folder, "k.ll -global-isel", 2).contains("global-isel"));
}

#[test]
fn many_inputs_compile_in_one_call() {
    let folder = folder();
    fs::create_dir(folder.join("out")).unwrap();
    folder.write("bad.ll", "nonsense");
    assert!(
        failure(&folder, "k.ll bad.ll empty.ll --mcpu gfx900 --filetype obj --out-dir out", 1)
            .contains("bad.ll:1:1")
    );
    assert!(folder.read("out/empty.o") == compile(EMPTY).object());
    assert!(folder.join("out/k.o").exists() && !folder.join("out/bad.o").exists());
    assert!(failure(&folder, "k.ll empty.ll -o both.o", 2).contains("--out-dir"));
    assert!(failure(&folder, "k.ll ./k.ll --out-dir out", 2).contains("both"));
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let folder = folder();
    let mut command = folder.command("egisel");
    let output =
        command.args(["compile", "k.ll"]).stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn an_error_in_a_rule_file_names_its_place() {
    let folder = folder();
    folder.write("mine.rules", "(version 1)\n(equal twice (add ?x ?x) (shift ?x 1))\n");
    assert!(failure(&folder, "k.ll --rules mine.rules", 1).contains("mine.rules:2:"));
    assert!(failure(&folder, "k.ll --rules .", 1).contains("mine.rules:2:"));
}
