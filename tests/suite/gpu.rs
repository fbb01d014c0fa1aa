//! `--gpu` and `selftest`, against a library that stands in for ROCm's runtime.

use std::os::unix::fs::symlink;
use std::process::Output;

use crate::support::{Folder, read, text};

/// Runs egisel with the stand-in, which has this GPU and this fault.
fn egisel(folder: &Folder, gpu: &str, fault: &str, arguments: &str) -> (Option<i32>, String) {
    let library = std::env::current_exe().unwrap().with_file_name("libegisel_hsa_stand_in.so");
    let _ = symlink(library, folder.join("libhsa-runtime64.so.1"));
    let mut command = folder.command("egisel");
    command.args(arguments.split(' ')).env("LD_LIBRARY_PATH", folder.join(""));
    let settings = [("STAND_IN_GPU", gpu), ("STAND_IN_FAULT", fault)];
    told(command.envs(settings.into_iter().filter(|it| !it.1.is_empty())).output().unwrap())
}

fn told(output: Output) -> (Option<i32>, String) {
    (output.status.code(), text(&output.stdout) + &text(&output.stderr))
}

#[track_caller]
fn assert_told((status, said): (Option<i32>, String), wanted: i32, words: &str) {
    assert!(status == Some(wanted) && said.contains(words), "{status:?}: {said}");
}

fn matmul() -> Folder {
    let folder = Folder::new();
    folder.write("k.ll", read("examples/matmul.ll")).write("k.json", read("examples/matmul.json"));
    folder.run("egisel compile k.ll --mcpu gfx900 -o k.hsaco");
    folder
}

#[test]
fn run_check_and_fuzz_take_their_results_from_the_gpu() {
    let folder = matmul();
    for command in ["run --gpu k.hsaco k.json", "check --gpu k.ll", "fuzz --gpu --count 4"] {
        assert_told(egisel(&folder, "gfx900", "", command), 0, "");
        assert_told(egisel(&folder, "gfx900", "results", command), 1, "");
    }
    let command = "run --gpu k.hsaco k.json";
    assert_told(egisel(&folder, "gfx900", "queue", command), 1, "cannot run the kernel");
    assert_told(egisel(&folder, "gfx942", "", command), 1, "the GPU is a gfx942");
}

#[test]
fn a_missing_gpu_or_runtime_is_named() {
    let folder = matmul();
    for command in ["selftest", "run --gpu k.hsaco k.json"] {
        assert_told(egisel(&folder, "", "", command), 1, "no GPU was found");
    }
    // The loader stops at a file of that name, whatever else the machine has.
    let folder = Folder::new();
    folder.write("libhsa-runtime64.so.1", "");
    let mut command = folder.command("egisel");
    command.env("LD_LIBRARY_PATH", folder.join("")).env("ROCM_PATH", folder.join(""));
    assert_told(told(command.arg("selftest").output().unwrap()), 1, "runtime was not found");
}

#[test]
fn every_kernel_of_the_selftest_runs() {
    for gpu in ["gfx900", "gfx942:sramecc+:xnack-", "gfx950", "gfx1030", "gfx1100", "gfx1201"] {
        let (status, report) = egisel(&Folder::new(), gpu, "", "selftest");
        let agreed = report.lines().last().and_then(|line| line.split_once(" agree, 0 fail"));
        assert!(status == Some(0) && agreed.unwrap().0.parse::<u32>().unwrap() > 300, "{report}");
    }
}

#[test]
fn a_failure_is_reported_and_can_be_run_again() {
    let folder = Folder::new();
    let told = egisel(&folder, "gfx942", "results", "selftest --only fdiv-scaled -o failed");
    assert_told(told, 1, "FAILED fdiv-scaled: ");
    folder.run("egisel compile failed/fdiv-scaled.ll --mcpu gfx942 -o k.hsaco");
    folder.run("egisel run k.hsaco failed/fdiv-scaled.json");
}
