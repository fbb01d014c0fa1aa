//! Kernels as clang makes them from OpenCL C: their line tables, and `printf`.

use crate::support::{Folder, text};

const SOURCE: &str = "int twice(int x) __attribute__((noinline));
int twice(int x) {
  return x * x;
}
kernel void k(global int *out, global float *in, int n) {
  int id = __builtin_amdgcn_workitem_id_x();
  float x = in[id];
  x = x * 1.5f;
  out[id] = twice((int)x);
}";

fn clang(folder: &Folder, source: &str, flags: &str, output: &str) {
    let target = "-cl-std=CL2.0 -target amdgcn-amd-amdhsa -mcpu=gfx900 -nogpulib -O2 -emit-llvm";
    folder.write("k.cl", source).run(&format!("clang-22 {target} {flags} k.cl -o {output}"));
}

/// The line that a disassembler gives for the first instruction that starts with `mnemonic`.
fn line_of(folder: &Folder, object: &str, mnemonic: &str) -> u32 {
    let dump = folder.run(&format!("llvm-objdump-22 -d -l {object}"));
    let before = &dump[..dump.find(&format!("\t{mnemonic}")).unwrap()];
    let place = before.lines().rfind(|line| line.contains("k.cl:")).unwrap();
    place.rsplit(':').next().unwrap().parse().unwrap()
}

#[test]
fn every_form_of_output_maps_instructions_to_their_lines() {
    let folder = Folder::new();
    clang(&folder, SOURCE, "-g -S", "k.ll");
    clang(&folder, SOURCE, "-g -c", "k.bc");
    for output in ["k.o", "k.s", "k.hsaco"] {
        folder.run(&format!("egisel compile k.ll -o {output}"));
    }
    folder.run("egisel compile k.bc -o bitcode.hsaco");
    folder
        .run("llvm-mc-22 -triple amdgcn-amd-amdhsa -mcpu gfx900 -filetype obj k.s -o assembled.o");
    folder.run("ld.lld-22 -shared k.o -o linked.hsaco");
    for object in ["k.o", "k.hsaco", "bitcode.hsaco", "assembled.o", "linked.hsaco"] {
        let lines = ["v_mul_lo", "global_load", "v_mul_f32", "s_swappc"]
            .map(|it| line_of(&folder, object, it));
        assert_eq!(lines, [3, 7, 8, 9], "{object}");
        folder.run(&format!("llvm-dwarfdump-22 --verify {object}"));
    }
    assert!(text(&folder.read("k.s")).contains("; k.cl:8:9\n"));
}

#[test]
fn debug_information_changes_no_code() {
    let folder = Folder::new();
    let [with, without] = ["-g -S", "-S"].map(|flags| {
        clang(&folder, SOURCE, flags, "k.ll");
        folder.run("egisel compile k.ll -o k.o");
        folder.run("llvm-objdump-22 -d k.o")
    });
    assert_eq!(with, without);
}

#[test]
fn printf_stores_its_arguments_and_lists_its_format() {
    let folder = Folder::new();
    let source = r#"global int *global room;
        global void *__printf_alloc(unsigned size) { return room; }
        kernel void k(global int *out, int n) { room = out; printf("%d of %d", n, 2 * n); }"#;
    clang(&folder, source, "-S -Xclang -disable-llvm-passes", "plain.ll");
    folder.run("opt-22 -passes=amdgpu-printf-runtime-binding -S plain.ll -o k.ll");
    let launch = r#"[{"name": "print", "kernel": "k", "grid": [1, 1, 1], "workgroup": [1, 1, 1],
        "args": [{"buffer": "u32", "len": 3, "expect": [1, 21, 42]}, {"value": "u32", "data": [21]}]}]"#;
    folder.write("k.json", launch).run("egisel run k.ll k.json");
    let listing = folder.run("egisel compile k.ll");
    assert!(listing.contains("1:2:4:4:%d of %d") && listing.contains("hidden_printf_buffer"));
}
