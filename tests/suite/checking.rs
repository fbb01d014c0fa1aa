//! `egisel check` and `egisel fuzz` find wrong code, and do not accuse right code.

use egisel_difftest::fuzz::{Outcome, Symptom};
use egisel_llvm_ir::{BinaryOp, Module, Op};

use crate::support::{Folder, compile, read};

/// Stores only if a hash of its input equals a key, which chance alone would never bring about.
const GUARDED: &str = "
define amdgpu_kernel void @guarded(ptr addrspace(1) %out, ptr addrspace(1) %in, ptr addrspace(1) %key) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %x = load i32, ptr addrspace(1) %from
  %mixed = mul i32 %x, -1640531535
  %hash = xor i32 %mixed, 305419897
  %wanted = load i32, ptr addrspace(1) %key
  %found = icmp eq i32 %hash, %wanted
  br i1 %found, label %hit, label %end
hit:
  %to = getelementptr float, ptr addrspace(1) %out, i32 %id
  %old = load float, ptr addrspace(1) %to
  %new = fdiv float %old, 3.0, !fpmath !{float 2.5}
  store float %new, ptr addrspace(1) %to
  br label %end
end:
  ret void
}";

/// The exit status, and what is said of the first kernel.
fn check(folder: &Folder, arguments: &[&str]) -> (Option<i32>, serde_json::Value) {
    let output =
        folder.output("egisel", &[&["check", "--json", "--mcpu=gfx900"], arguments].concat());
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    (output.status.code(), report["kernels"][0].clone())
}

fn status(folder: &Folder, arguments: &[&str]) -> (Option<i32>, String) {
    let (code, kernel) = check(folder, arguments);
    (code, kernel["status"].as_str().unwrap().to_owned())
}

#[test]
fn check_finds_where_llc_is_wrong() {
    for name in ["mul24-mad64", "carry-out"] {
        let folder = Folder::new();
        folder.write("k.ll", read(&format!("tests/cases/faults/{name}.ll")));
        folder.run("llc-22 -O3 -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -filetype=obj k.ll -o k.o");
        folder.run("ld.lld-22 -shared k.o -o llc.hsaco");
        assert_eq!(status(&folder, &["k.ll"]), (Some(0), "agree".into()), "{name}");
        let theirs = status(&folder, &["k.ll", "--object", "llc.hsaco"]);
        assert_eq!(theirs, (Some(1), "differ".into()), "{name}");
    }
}

#[test]
fn cycles_rank_two_objects_on_the_same_launches() {
    let folder = Folder::new();
    let exact = compile(&GUARDED.replace(", !fpmath !{float 2.5}", "")).code_object().unwrap();
    folder.write("k.ll", GUARDED).write("exact.hsaco", exact);
    let (own, other) =
        (check(&folder, &["k.ll"]).1, check(&folder, &["k.ll", "--object", "exact.hsaco"]).1);
    assert_eq!((&own["launches"], &own["coverage"]), (&other["launches"], &other["coverage"]));
    assert!(own["cycles"].as_u64().unwrap() < other["cycles"].as_u64().unwrap(), "{own} {other}");
}

#[test]
fn check_finds_wrong_code_behind_a_key_and_run_replays_it() {
    let folder = Folder::new();
    let wrong = compile(&GUARDED.replace("3.0,", "0x4008000800000000,")).code_object().unwrap();
    folder.write("k.ll", GUARDED).write("wrong.hsaco", wrong);
    assert_eq!(status(&folder, &["k.ll"]), (Some(0), "agree".into()));
    assert_eq!(status(&folder, &["k.ll", "--object", "wrong.hsaco"]), (Some(1), "differ".into()));
    let replay = |program| {
        folder
            .output("egisel", &["run", "--mcpu=gfx900", program, "differences.json"])
            .status
            .code()
    };
    assert_eq!((replay("wrong.hsaco"), replay("k.ll")), (Some(1), Some(0)));
}

#[test]
fn a_kernel_that_stores_nothing_definite_is_inconclusive() {
    let folder = Folder::new();
    folder.write("k.ll", "define amdgpu_kernel void @k(ptr addrspace(1) %p) { store i32 poison, ptr addrspace(1) %p\nret void }");
    assert_eq!(status(&folder, &["k.ll"]), (Some(0), "inconclusive".into()));
}

#[test]
fn a_sample_of_generated_programs_agrees() {
    let output = Folder::new().output("egisel", &["fuzz", "--seed=0", "--count=100", "--keep=0"]);
    let summary = String::from_utf8(output.stdout).unwrap();
    let agreed: u32 = summary.split(' ').next().unwrap().parse().unwrap_or(0);
    assert!(output.status.success() && agreed >= 90, "{summary}");
}

#[test]
fn a_planted_fault_is_found_and_shrunk() {
    let confusing_shifts = |module: &Module| {
        let mut module = module.clone();
        for inst in module.functions.iter_mut().flat_map(|function| &mut function.insts) {
            if inst.op == Op::Binary(BinaryOp::AShr) {
                inst.op = Op::Binary(BinaryOp::LShr);
            }
        }
        let program = egisel::compile_module(&module, &egisel::Options::new("gfx900"));
        program.and_then(|program| program.code_object()).map_err(|error| error.to_string())
    };
    let mut cases =
        (0..300).map(crate::support::generated).filter(|case| case.source().lines().count() < 200);
    let found = cases.find_map(|case| match case.test(&confusing_shifts) {
        Outcome::Failed(finding) if finding.symptom == Symptom::WrongResult => {
            Some(case.shrink(*finding, &confusing_shifts))
        }
        _ => None,
    });
    let source = found.expect("the fault is found").source;
    assert!(source.contains(" ashr ") && source.lines().count() < 40, "{source}");
}

#[test]
fn buffers_grow_under_buffer_loads() {
    let folder = Folder::new();
    folder.write("k.ll", read("tests/cases/limits/check-buffer-load.ll"));
    assert_eq!(status(&folder, &["k.ll"]), (Some(0), "agree".into()));
}

#[test]
fn flags_give_the_work_group_and_the_dynamic_lds() {
    let ir = "@shared = external addrspace(3) global [0 x i32], align 4
        define amdgpu_kernel void @k(ptr addrspace(1) %out) {
          %y = call i32 @llvm.amdgcn.workitem.id.y()
          %x = call i32 @llvm.amdgcn.workitem.id.x()
          %is.last = icmp eq i32 %y, 36
          %is.first = icmp eq i32 %x, 0
          %writes = and i1 %is.last, %is.first
          %at = getelementptr i32, ptr addrspace(3) @shared, i32 100
          br i1 %writes, label %write, label %read
        write:
          store i32 %y, ptr addrspace(3) %at
          br label %read
        read:
          fence syncscope(\"workgroup\") release
          call void @llvm.amdgcn.s.barrier()
          fence syncscope(\"workgroup\") acquire
          %v = load i32, ptr addrspace(3) %at
          %to = getelementptr [3 x i32], ptr addrspace(1) %out, i32 %y, i32 %x
          store i32 %v, ptr addrspace(1) %to
          ret void
        }";
    let folder = Folder::new();
    folder.write("k.ll", ir);
    let with = |bytes| status(&folder, &["k.ll", "--group", "3,37", "--dynamic-lds", bytes]).1;
    assert_eq!([with("404"), with("400")], ["agree", "inconclusive"]);
}
