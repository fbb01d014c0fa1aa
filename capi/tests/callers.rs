//! Builds and runs C and Python programs against the libraries. It needs `cc` and `python3`.

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

const ANSWER: &str = "define amdgpu_kernel void @answer(ptr addrspace(1) %out) {
  store i32 42, ptr addrspace(1) %out
  ret void
}";

/// Cargo puts the libraries beside the tests.
fn library(extension: &str) -> PathBuf {
    std::env::current_exe().unwrap().with_file_name(format!("libegisel_c.{extension}"))
}

fn file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

/// The output of a command that succeeds in silence.
fn output_of(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && errors.is_empty(), "{command:?}: {errors}");
    output.stdout
}

fn run_c(source: &str, extension: &str) -> Vec<u8> {
    let folder = TempDir::new().unwrap();
    let (mut cc, program) = (Command::new("cc"), folder.path().join("program"));
    cc.args(["-std=c99", "-Wall", "-Wextra", "-I"]).arg(file("include")).arg(file(source));
    output_of(cc.arg(library(extension)).args(["-lm", "-pthread", "-o"]).arg(&program));
    output_of(Command::new(program).env("EGISEL_CACHE", folder.path()))
}

fn expected() -> Vec<u8> {
    let program = egisel::compile(ANSWER.as_bytes(), &egisel::Options::new("gfx900"));
    program.unwrap().code_object().unwrap()
}

#[test]
fn the_c_example_gives_rusts_code_object_from_either_library() {
    assert_eq!(run_c("examples/answer.c", "so"), expected());
    assert_eq!(run_c("examples/answer.c", "a"), expected());
}

#[test]
fn the_python_example_gives_rusts_code_object() {
    let mut python = Command::new("python3");
    assert_eq!(output_of(python.arg(file("examples/answer.py")).arg(library("so"))), expected());
}

#[test]
fn errors_rules_libraries_and_threads_behave_as_the_header_says() {
    assert_eq!(run_c("tests/border.c", "so"), b"");
}
