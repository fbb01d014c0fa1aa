//! A matrix product in each element type equals the host's. The places of the elements are stated
//! here from the manuals, apart from the emulator's.

use serde_json::{Value, json};

use crate::support::{Folder, llc_flags};

/// Small whole numbers, which every format holds and whose sums are exact.
const VALUES: [i32; 7] = [-3, -2, -1, 0, 1, 2, 3];

/// The codes of 0, 1, 2 and 3 in the formats that share a byte, and the sign bit.
fn small_format(name: &str) -> Option<(usize, [u32; 4], u32)> {
    match name {
        "fp4" => Some((4, [0, 2, 4, 5], 8)),
        "fp6" => Some((6, [0, 8, 16, 20], 32)),
        "bf6" => Some((6, [0, 12, 16, 18], 32)),
        _ => None,
    }
}

/// A buffer of elements, packed if they are narrower than a byte.
fn buffer(element: &str, values: &[i32]) -> Value {
    let codes: Vec<(usize, u32)> = match small_format(element) {
        Some((bits, codes, sign)) => values
            .iter()
            .map(|&x| (bits, codes[x.unsigned_abs() as usize] | if x < 0 { sign } else { 0 }))
            .collect(),
        None if element == "i4" => values.iter().map(|&x| (4, x as u32 & 15)).collect(),
        None => return json!({"buffer": element, "data": values}),
    };
    let bits: Vec<u32> =
        codes.iter().flat_map(|&(bits, code)| (0..bits).map(move |bit| code >> bit & 1)).collect();
    let bytes = bits.chunks(8).map(|byte| byte.iter().rev().fold(0, |sum, bit| 2 * sum + bit));
    json!({"buffer": "u8", "data": bytes.collect::<Vec<_>>()})
}

/// One product of 16 rows and 16 columns.
struct Product {
    /// The intrinsic and its arguments, with `A`, `B` and `C` for the operands.
    call: String,
    element: &'static str,
    result: &'static str,
    depth: usize,
    /// The IR's types for a lane's part of A, of B, and of the result.
    types: [String; 3],
}

/// A row is a name, its arguments, the elements of the factors and of the result, and the three types.
fn products(table: &'static str) -> impl Iterator<Item = Product> {
    table.trim().lines().map(|row| {
        let [name, arguments, element, result, a, b, c] =
            row.split('|').map(str::trim).collect::<Vec<_>>()[..]
        else {
            panic!("{row}")
        };
        let depth = name.split("16x16x").nth(1).unwrap().split(|c: char| !c.is_numeric()).next();
        let vector = |ty: &str| match ty.split_once(' ') {
            Some((count, element)) => format!("<{count} x {element}>"),
            None => ty.to_owned(),
        };
        Product {
            call: format!("{name}({arguments})"),
            element,
            result,
            depth: depth.unwrap().parse().unwrap(),
            types: [a, b, c].map(vector),
        }
    })
}

fn assert_equals_the_hosts(processor: &str, table: &'static str) {
    let rdna = ["gfx11", "gfx12"].iter().position(|prefix| processor.starts_with(prefix));
    let lanes = if rdna.is_some() && !processor.contains("size64") { 32 } else { 64 };
    let (mut ir, mut launches) = (String::new(), Vec::new());
    for (index, Product { call, element, result, depth, types: [a, b, c] }) in
        products(table).enumerate()
    {
        let is_sparse = call.contains("smfmac") || call.contains("swmmac");
        // The indices say that of each four elements of A, the second and the fourth are stored.
        let is_stored = |k: usize| !is_sparse || k % 2 == 1;
        let left = |i: usize, k: usize| VALUES[(i * 3 + k * k + k / 5) % 7];
        let right = |k: usize, j: usize| VALUES[(j * j + 5 * k + j * k / 3) % 7];
        let sum = |i: usize, j: usize| -> i32 {
            (0..depth).filter(|&k| is_stored(k)).map(|k| left(i, k) * right(k, j)).sum()
        };
        // A lane holds some of a row of A, and the same places of a column of B.
        let share = if rdna == Some(0) { depth } else { depth * 16 / lanes };
        let held = |lane: usize| (0..share).map(move |k| (lane / 16 * share + k) % depth);
        let rows: Vec<_> = (0..lanes)
            .flat_map(|lane| held(lane).filter(|&k| is_stored(k)).map(move |k| left(lane % 16, k)))
            .collect();
        let columns: Vec<_> =
            (0..lanes).flat_map(|lane| held(lane).map(move |k| right(k, lane % 16))).collect();
        let row_of = |lane: usize, item: usize| match rdna {
            Some(0) => item * lanes / 16 + lane / 16,
            Some(_) => 8 * (lane / 16 % 2) + 4 * (lane / 32) + item,
            None if result == "f64" => 4 * item + lane / 16,
            None => 4 * (lane / 16) + item,
        };
        // On RDNA 3 a 16-bit sum leaves the upper half of its register alone.
        let halves = 1 + usize::from(rdna == Some(0) && result.ends_with("16"));
        let (mut start, mut expected) = (Vec::<i32>::new(), Vec::<i32>::new());
        for (lane, item) in (0..lanes).flat_map(|lane| (0..256 / lanes).map(move |it| (lane, it))) {
            let addend = VALUES[(lane + item) % 7];
            start.extend(&[addend, 0][..halves]);
            expected.extend(&[addend + sum(row_of(lane, item), lane % 16), 0][..halves]);
        }
        let call = call
            .replace('A', &format!("{a} %a"))
            .replace('B', &format!("{b} %b"))
            .replace('C', &format!("{c} %c"));
        let load = |name: &str, ty: &str| {
            let unit = if ty == "<6 x i32>" { "[6 x i32]" } else { ty };
            format!(
                "%{name}.at = getelementptr {unit}, ptr addrspace(1) %{name}.all, i32 %lane
                 %{name} = load {ty}, ptr addrspace(1) %{name}.at, align 4\n"
            )
        };
        ir += &format!(
            "define amdgpu_kernel void @k{index}(ptr addrspace(1) %c.all, ptr addrspace(1) %a.all, ptr addrspace(1) %b.all) {{
               %lane = call i32 @llvm.amdgcn.workitem.id.x()
               {}{}{}
               %d = call {c} @llvm.amdgcn.{call}
               store {c} %d, ptr addrspace(1) %c.at
               ret void
             }}\n",
            load("a", &a),
            load("b", &b),
            load("c", &c),
        );
        launches.push(json!({"name": call, "kernel": format!("k{index}"), "grid": [lanes], "workgroup": [lanes],
            "args": [{"buffer": result, "data": start, "expect": expected}, buffer(element, &rows), buffer(element, &columns)]}));
    }
    let folder = Folder::new();
    folder
        .write("k.ll", format!("target triple = \"amdgcn-amd-amdhsa\"\n{ir}"))
        .write("k.json", json!(launches).to_string());
    folder.run(&format!("llc-22 {} -filetype=obj k.ll -o k.o", llc_flags(processor)));
    for program in ["k.o", "k.ll -O0", "k.ll", "--interpret k.ll"] {
        folder.run(&format!("egisel run --mcpu {processor} {program} k.json"));
    }
}

#[test]
fn on_cdna_1_and_2() {
    let table = "
        mfma.f32.16x16x4f32 | A, B, C, i32 0, i32 0, i32 0 | f32 | f32 | float | float | 4 float
        mfma.f32.16x16x16f16 | A, B, C, i32 0, i32 0, i32 0 | f16 | f32 | 4 half | 4 half | 4 float
        mfma.f32.16x16x8bf16 | A, B, C, i32 0, i32 0, i32 0 | bf16 | f32 | 2 i16 | 2 i16 | 4 float
        mfma.i32.16x16x16i8 | A, B, C, i32 0, i32 0, i32 0 | i8 | i32 | i32 | i32 | 4 i32";
    assert_equals_the_hosts("gfx908", table);
    assert_equals_the_hosts("gfx90a", table);
}

#[test]
fn on_cdna_3() {
    let table = "
        mfma.f64.16x16x4f64 | A, B, C, i32 0, i32 0, i32 0 | f64 | f64 | double | double | 4 double
        mfma.f32.16x16x8.xf32 | A, B, C, i32 0, i32 0, i32 0 | f32 | f32 | 2 float | 2 float | 4 float
        mfma.f32.16x16x16bf16.1k | A, B, C, i32 0, i32 0, i32 0 | bf16 | f32 | 4 i16 | 4 i16 | 4 float
        mfma.i32.16x16x32.i8 | A, B, C, i32 0, i32 0, i32 0 | i8 | i32 | i64 | i64 | 4 i32
        mfma.f32.16x16x32.fp8.fp8 | A, B, C, i32 0, i32 0, i32 0 | fp8fnuz | f32 | i64 | i64 | 4 float
        mfma.f32.16x16x32.bf8.bf8 | A, B, C, i32 0, i32 0, i32 0 | bf8fnuz | f32 | i64 | i64 | 4 float
        smfmac.f32.16x16x32.f16 | A, B, C, i32 221, i32 0, i32 0 | f16 | f32 | 4 half | 8 half | 4 float
        smfmac.f32.16x16x32.bf16 | A, B, C, i32 56576, i32 0, i32 1 | bf16 | f32 | 4 i16 | 8 i16 | 4 float
        smfmac.i32.16x16x64.i8 | A, B, C, i32 56797, i32 0, i32 0 | i8 | i32 | 2 i32 | 4 i32 | 4 i32
        smfmac.f32.16x16x64.fp8.fp8 | A, B, C, i32 56797, i32 0, i32 0 | fp8fnuz | f32 | 2 i32 | 4 i32 | 4 float";
    assert_equals_the_hosts("gfx942", table);
}

#[test]
fn on_cdna_4() {
    let table = "
        mfma.f64.16x16x4f64 | A, B, C, i32 0, i32 0, i32 0 | f64 | f64 | double | double | 4 double
        mfma.f32.16x16x4f32 | A, B, C, i32 0, i32 0, i32 0 | f32 | f32 | float | float | 4 float
        mfma.f32.16x16x32.f16 | A, B, C, i32 0, i32 0, i32 0 | f16 | f32 | 8 half | 8 half | 4 float
        mfma.f32.16x16x32.bf16 | A, B, C, i32 0, i32 0, i32 0 | bf16 | f32 | 8 bfloat | 8 bfloat | 4 float
        mfma.i32.16x16x64.i8 | A, B, C, i32 0, i32 0, i32 0 | i8 | i32 | 4 i32 | 4 i32 | 4 i32
        mfma.f32.16x16x32.fp8.fp8 | A, B, C, i32 0, i32 0, i32 0 | fp8 | f32 | i64 | i64 | 4 float
        mfma.scale.f32.16x16x128.f8f6f4 | A, B, C, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0 | fp8 | f32 | 8 i32 | 8 i32 | 4 float
        mfma.scale.f32.16x16x128.f8f6f4 | A, B, C, i32 1, i32 1, i32 0, i32 0, i32 0, i32 0 | bf8 | f32 | 8 i32 | 8 i32 | 4 float
        mfma.scale.f32.16x16x128.f8f6f4 | A, B, C, i32 2, i32 2, i32 0, i32 0, i32 0, i32 0 | fp6 | f32 | 6 i32 | 6 i32 | 4 float
        mfma.scale.f32.16x16x128.f8f6f4 | A, B, C, i32 3, i32 3, i32 0, i32 0, i32 0, i32 0 | bf6 | f32 | 6 i32 | 6 i32 | 4 float
        mfma.scale.f32.16x16x128.f8f6f4 | A, B, C, i32 4, i32 4, i32 1, i32 33024, i32 0, i32 125 | fp4 | f32 | 4 i32 | 4 i32 | 4 float";
    assert_equals_the_hosts("gfx950", table);
}

#[test]
fn on_rdna_3() {
    let table = "
        wmma.f32.16x16x16.f16 | A, B, C | f16 | f32 | 16 half | 16 half | 8 float
        wmma.f32.16x16x16.bf16 | A, B, C | bf16 | f32 | 16 i16 | 16 i16 | 8 float
        wmma.f16.16x16x16.f16.tied | A, B, C, i1 false | f16 | f16 | 16 half | 16 half | 16 half
        wmma.bf16.16x16x16.bf16.tied | A, B, C, i1 false | bf16 | bf16 | 16 i16 | 16 i16 | 16 i16
        wmma.i32.16x16x16.iu8 | i1 true, A, i1 true, B, C, i1 false | i8 | i32 | 4 i32 | 4 i32 | 8 i32
        wmma.i32.16x16x16.iu4 | i1 true, A, i1 true, B, C, i1 false | i4 | i32 | 2 i32 | 2 i32 | 8 i32";
    assert_equals_the_hosts("gfx1100", table);
    let table = "
        wmma.f32.16x16x16.f16 | A, B, C | f16 | f32 | 16 half | 16 half | 4 float
        wmma.i32.16x16x16.iu8 | i1 true, A, i1 true, B, C, i1 false | i8 | i32 | 4 i32 | 4 i32 | 4 i32";
    assert_equals_the_hosts("gfx1150:wavefrontsize64+", table);
}

#[test]
fn on_rdna_4() {
    let table = "
        wmma.f32.16x16x16.f16 | A, B, C | f16 | f32 | 8 half | 8 half | 8 float
        wmma.f32.16x16x16.bf16 | A, B, C | bf16 | f32 | 8 i16 | 8 i16 | 8 float
        wmma.f16.16x16x16.f16 | A, B, C, i1 false | f16 | f16 | 8 half | 8 half | 8 half
        wmma.bf16.16x16x16.bf16 | A, B, C, i1 false | bf16 | bf16 | 8 i16 | 8 i16 | 8 i16
        wmma.f32.16x16x16.fp8.fp8 | A, B, C | fp8 | f32 | 2 i32 | 2 i32 | 8 float
        wmma.f32.16x16x16.bf8.bf8 | A, B, C | bf8 | f32 | 2 i32 | 2 i32 | 8 float
        wmma.i32.16x16x16.iu8 | i1 true, A, i1 true, B, C, i1 false | i8 | i32 | 2 i32 | 2 i32 | 8 i32
        wmma.i32.16x16x32.iu4 | i1 true, A, i1 true, B, C, i1 false | i4 | i32 | 2 i32 | 2 i32 | 8 i32
        swmmac.f32.16x16x32.f16 | A, B, C, i16 56797 | f16 | f32 | 8 half | 16 half | 8 float
        swmmac.f32.16x16x32.fp8.fp8 | A, B, C, i16 56797 | fp8 | f32 | 2 i32 | 4 i32 | 8 float
        swmmac.i32.16x16x32.iu8 | i1 true, A, i1 true, B, C, i16 56797, i1 false | i8 | i32 | 2 i32 | 4 i32 | 8 i32";
    assert_equals_the_hosts("gfx1201", table);
    let table = "
        wmma.f32.16x16x16.f16 | A, B, C | f16 | f32 | 4 half | 4 half | 4 float
        wmma.f32.16x16x16.fp8.fp8 | A, B, C | fp8 | f32 | i32 | i32 | 4 float";
    assert_equals_the_hosts("gfx1200:wavefrontsize64+", table);
}
