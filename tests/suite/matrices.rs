//! Matrix products.

use egisel_isa::hazard::{Tracker, wait_states_of};
use egisel_isa::{Inst, Target, op};
use serde_json::{Value, json};

use crate::support::{Folder, read};

/// Small whole numbers, whose products and sums are exact in any order.
fn numbers(count: usize, step: usize) -> Vec<f32> {
    (0..count).map(|n| (n * step % 23) as f32 - 11.0).collect()
}

fn tiled_launch(kernel: &str, element: &str, tile: usize) -> Value {
    let (rows, columns, depth) = (tile, 2 * tile, 48);
    let (a, b) = (numbers(rows * depth, 5), numbers(depth * columns, 7));
    let right = |k, j| b[if element == "f16" { j * depth + k } else { k * columns + j }];
    let sum = |n: usize| {
        (0..depth).fold(0.0, |sum, k| sum + a[n / columns * depth + k] * right(k, n % columns))
    };
    let c: Vec<f32> = (0..rows * columns).map(sum).collect();
    json!({"name": kernel, "kernel": kernel, "grid": [512, 1, 1], "workgroup": [256, 1, 1], "args": [
        {"buffer": "f32", "len": c.len(), "expect": c},
        {"buffer": element, "data": a}, {"buffer": element, "data": b},
        {"value": "u32", "data": [columns]}, {"value": "u32", "data": [depth]}]})
}

fn instructions(folder: &Folder, object: &str, kernel: &str) -> usize {
    let listing = folder.run(&format!("llvm-objdump-22 --disassemble-symbols={kernel} {object}"));
    let lines = listing.lines().filter(|line| line.starts_with('\t'));
    1 + lines.take_while(|line| !line.contains("s_endpgm")).count()
}

#[test]
fn a_tiled_multiply_is_right_and_no_longer_than_llcs() {
    let folder = Folder::new();
    let launches = json!([tiled_launch("singles", "f32", 32), tiled_launch("halves", "f16", 64)]);
    folder.write("k.cl", read("tests/cases/matrix/tiled.cl")).write("k.json", launches.to_string());
    for processor in ["gfx908", "gfx90a", "gfx942"] {
        folder.run(&format!(
            "clang-22 -target amdgcn-amd-amdhsa -mcpu={processor} -nogpulib -O3 -S -emit-llvm k.cl"
        ));
        folder.run("opt-22 -S -passes=internalize,globaldce -internalize-public-api-list=singles,halves k.ll -o k.ll");
        folder.run("egisel compile k.ll -o ours.o");
        folder.run(&format!("llc-22 -O3 -mcpu={processor} -filetype=obj k.ll -o theirs.o"));
        for program in ["ours.o", "theirs.o", "--interpret k.ll"] {
            folder.run(&format!("egisel run {program} k.json"));
        }
        for kernel in ["singles", "halves"].into_iter().filter(|_| processor != "gfx908") {
            let [ours, theirs] = ["ours.o", "theirs.o"].map(|it| instructions(&folder, it, kernel));
            assert!(ours <= theirs, "{kernel} on {processor}: {ours} and {theirs}");
        }
    }
}

/// Each intrinsic, with its factors' type, its result's, and the first and last processors that have it.
const PRODUCTS: [(&str, &str, &str, usize, usize); 23] = [
    ("f32.32x32x1f32", "float", "<32 x float>", 0, 2),
    ("f32.16x16x1f32", "float", "<16 x float>", 0, 2),
    ("f32.4x4x1f32", "float", "<4 x float>", 0, 2),
    ("f32.32x32x2f32", "float", "<16 x float>", 0, 2),
    ("f32.16x16x4f32", "float", "<4 x float>", 0, 2),
    ("f32.32x32x4f16", "<4 x half>", "<32 x float>", 0, 2),
    ("f32.16x16x4f16", "<4 x half>", "<16 x float>", 0, 2),
    ("f32.4x4x4f16", "<4 x half>", "<4 x float>", 0, 2),
    ("f32.32x32x8f16", "<4 x half>", "<16 x float>", 0, 2),
    ("f32.16x16x16f16", "<4 x half>", "<4 x float>", 0, 2),
    ("f32.32x32x4bf16.1k", "<4 x i16>", "<32 x float>", 1, 2),
    ("f32.16x16x4bf16.1k", "<4 x i16>", "<16 x float>", 1, 2),
    ("f32.4x4x4bf16.1k", "<4 x i16>", "<4 x float>", 1, 2),
    ("f32.32x32x8bf16.1k", "<4 x i16>", "<16 x float>", 1, 2),
    ("f32.16x16x16bf16.1k", "<4 x i16>", "<4 x float>", 1, 2),
    ("i32.32x32x4i8", "i32", "<32 x i32>", 0, 2),
    ("i32.16x16x4i8", "i32", "<16 x i32>", 0, 2),
    ("i32.4x4x4i8", "i32", "<4 x i32>", 0, 2),
    ("i32.32x32x8i8", "i32", "<16 x i32>", 0, 1),
    ("i32.16x16x16i8", "i32", "<4 x i32>", 0, 1),
    ("i32.32x32x16.i8", "i64", "<16 x i32>", 2, 2),
    ("i32.16x16x32.i8", "i64", "<4 x i32>", 2, 2),
    ("f64.16x16x4f64", "double", "<4 x double>", 1, 2),
];

/// A kernel that chains two products, and its launch.
fn chain(name: &str, factor: &str, result: &str) -> (String, Value) {
    let product = |a, b, sum| {
        format!(
            "call {result} @llvm.amdgcn.mfma.{name}({factor} {a}, {factor} {b}, {result} {sum}, i32 0, i32 0, i32 0)"
        )
    };
    let ir = format!(
        "define amdgpu_kernel void @{name}(ptr addrspace(1) %out, ptr addrspace(1) %in) #0 {{
           %lane = call i32 @llvm.amdgcn.workitem.id.x()
           %a.at = getelementptr [2 x {factor}], ptr addrspace(1) %in, i32 %lane, i32 0
           %b.at = getelementptr [2 x {factor}], ptr addrspace(1) %in, i32 %lane, i32 1
           %at = getelementptr {result}, ptr addrspace(1) %out, i32 %lane
           %a = load {factor}, ptr addrspace(1) %a.at
           %b = load {factor}, ptr addrspace(1) %b.at
           %start = load {result}, ptr addrspace(1) %at
           %once = {}
           %twice = {}
           store {result} %twice, ptr addrspace(1) %at
           ret void
         }}\n",
        product("%a", "%b", "%start"),
        product("%b", "%b", "%once"),
    );
    let (factors, sums) = (numbers(512, 5), numbers(2048, 7));
    let bits = |shift: u32| factors.iter().map(|x| x.to_bits() >> shift).collect::<Vec<_>>();
    let input = match factor {
        "float" => json!({"buffer": "f32", "data": factors}),
        "double" => json!({"buffer": "f64", "data": factors}),
        "<4 x half>" => json!({"buffer": "f16", "data": factors}),
        "<4 x i16>" => json!({"buffer": "u16", "data": bits(16)}),
        _ => json!({"buffer": "u32", "data": bits(3)}),
    };
    let output = json!({"buffer": if factor == "double" { "f64" } else { "f32" }, "data": sums});
    (ir, json!({"kernel": name, "grid": [64], "workgroup": [64], "args": [output, input]}))
}

/// Asserts that the table of hazards asks for every wait state that straight-line code has.
fn assert_nops_are_needed(target: &Target, mut code: &[u8]) {
    let (mut tracker, mut nops) = (Tracker::default(), Vec::new());
    while let Ok((inst, size)) = Inst::decode(target, code) {
        code = &code[size as usize..];
        if inst.opcode == op::S_NOP {
            nops.push(inst);
            continue;
        }
        let needed = tracker.check(target, &inst).map_or(0, |(_, states)| states);
        // A kernel starts with a scalar load, after any padding.
        if inst.def().unit() != egisel_isa::Unit::Smem {
            let given: u8 = nops.iter().map(wait_states_of).sum();
            assert_eq!(needed, given, "before `{}` on {}", inst.display(target), target.name);
        }
        nops.drain(..).chain([inst]).for_each(|inst| tracker.advance(target, &inst));
    }
    assert!(code.is_empty());
}

#[test]
fn every_product_agrees_with_llcs_code_and_with_the_interpreter() {
    for (index, processor) in ["gfx908", "gfx90a", "gfx942"].into_iter().enumerate() {
        let present = PRODUCTS.iter().filter(|row| (row.3..=row.4).contains(&index));
        let (ir, launches): (String, Vec<_>) =
            present.map(|row| chain(row.0, row.1, row.2)).unzip();
        let folder = Folder::new();
        folder.write("k.ll", ir + r#"attributes #0 = { "amdgpu-flat-work-group-size"="64,64" }"#);
        folder.write("k.json", json!(launches).to_string());
        let expected = folder.results("--interpret k.ll k.json");
        for compiler in ["llc-22", "egisel compile -O0", "egisel compile -O3"] {
            folder.run(&format!(
                "{compiler} -mtriple=amdgcn-amd-amdhsa -mcpu={processor} -mattr=-xnack -filetype=obj k.ll -o k.o"
            ));
            folder.run("llvm-objcopy-22 -O binary --only-section=.text k.o k.bin");
            let target = Target::by_name(processor).unwrap();
            assert_nops_are_needed(&target, &folder.read("k.bin"));
            assert!(folder.results("k.o k.json") == expected, "{compiler} {processor}");
        }
    }
}
