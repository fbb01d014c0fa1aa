//! What selection chooses, and that the long expansions give the right values.

use std::fmt::Write;

use egisel::Options;

use crate::support::{Code, Folder, compile, compile_with};

/// A kernel that stores `%r`, which `body` computes from each lane's `%a` and `%b`.
fn per_lane(ty: &str, body: &str) -> String {
    format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %pa, ptr addrspace(1) %pb) {{
           %id = call i32 @llvm.amdgcn.workitem.id.x()
           %at.a = getelementptr {ty}, ptr addrspace(1) %pa, i32 %id
           %at.b = getelementptr {ty}, ptr addrspace(1) %pb, i32 %id
           %at = getelementptr {ty}, ptr addrspace(1) %out, i32 %id
           %a = load {ty}, ptr addrspace(1) %at.a
           %b = load {ty}, ptr addrspace(1) %at.b
           {body}
           store {ty} %r, ptr addrspace(1) %at
           ret void
         }}
         declare i32 @llvm.amdgcn.workitem.id.x()"
    )
}

/// Runs `body` on every pair of some edge values for which `expected` gives a result.
fn assert_computes(bits: u32, body: &str, expected: impl Fn(u64, u64) -> Option<u64>) {
    let all = u64::MAX >> (64 - bits);
    let edges =
        [0, 1, 2, 3, 7, 1000, 0xff_ffff, 0x9e37_79b9_7f4a_7c15, all >> 1, !(all >> 1), !6, all];
    let pairs = edges.iter().flat_map(|a| edges.map(|b| (a & all, b & all)));
    let cases: Vec<_> = pairs.filter_map(|(a, b)| Some([expected(a, b)? & all, a, b])).collect();
    let [results, a, b] = [0, 1, 2].map(|n| cases.iter().map(|case| case[n]).collect::<Vec<_>>());
    let (ty, size) = (format!("u{bits}"), [cases.len(), 1, 1]);
    let launches = serde_json::json!([{
        "name": body, "kernel": "k", "grid": size, "workgroup": size,
        "args": [{"buffer": ty, "len": cases.len(), "expect": results},
                 {"buffer": ty, "data": a}, {"buffer": ty, "data": b}],
    }]);
    for (processor, level) in
        [("gfx900", 0), ("gfx900", 3), ("gfx803", 3), ("gfx942", 3), ("gfx1030", 3)]
    {
        let options = Options { level, ..Options::new(processor) };
        let program = compile_with(&per_lane(&format!("i{bits}"), body), &options);
        Folder::new().launch(&program, &launches.to_string());
    }
}

#[test]
fn division_by_variables_and_constants_is_exact() {
    for bits in [32, 64] {
        let signed = |x: u64| i128::from((x as i64) << (64 - bits) >> (64 - bits));
        for divisor in [None, Some(7), Some(16), Some(1000)] {
            let operand = divisor.map_or("%b".into(), |d: u64| d.to_string());
            for op in ["udiv", "urem", "sdiv", "srem"] {
                assert_computes(bits, &format!("%r = {op} i{bits} %a, {operand}"), |a, b| {
                    let d = divisor.unwrap_or(b);
                    let overflows = signed(a) == -(1 << (bits - 1)) && signed(d) == -1;
                    (d != 0 && !overflows).then(|| match op {
                        "udiv" => a / d,
                        "urem" => a % d,
                        "sdiv" => (signed(a) / signed(d)) as u64,
                        _ => (signed(a) % signed(d)) as u64,
                    })
                });
            }
        }
    }
}

#[test]
fn wide_integers_round_once_on_their_way_to_a_float() {
    let body = |op| {
        format!("%f = {op} i64 %a to float\n%w = bitcast float %f to i32\n%r = zext i32 %w to i64")
    };
    assert_computes(64, &body("uitofp"), |a, _| Some((a as f32).to_bits().into()));
    assert_computes(64, &body("sitofp"), |a, _| Some((a as i64 as f32).to_bits().into()));
}

/// Each rotation's bytes equal the bytes of the one before, which fills the graph with cycles.
#[test]
fn a_chain_of_byte_moves_is_one_permutation() {
    let mut body = String::from("%x0 = or i32 %a, 0\n");
    for step in 0..21 {
        let next = step + 1;
        writeln!(body, "%l{step} = shl i32 %x{step}, 8\n%h{step} = lshr i32 %x{step}, 24").unwrap();
        writeln!(body, "%x{next} = or i32 %l{step}, %h{step}").unwrap();
    }
    body += "%r = or i32 %x21, 0";
    assert_computes(32, &body, |a, _| Some((a as u32).rotate_left(8).into()));
    let code = Code::of(&compile(&per_lane("i32", &body)), "k");
    assert!(code.count("v_perm") + code.count("v_alignbit") <= 2, "{code:#?}");
}

#[test]
fn a_flag_on_one_sum_promises_nothing_of_another() {
    let body = "%top = lshr i64 %a, 32
        %x = trunc i64 %top to i32
        %plain = add i32 %x, 1
        %safe = icmp ne i32 %x, 2147483647
        %flagged = add nsw i32 %x, 1
        %wide = sext i32 %plain to i64
        %wide.flagged = sext i32 %flagged to i64
        %some = select i1 %safe, i64 %wide.flagged, i64 0
        %r = add i64 %wide, %some";
    assert_computes(64, body, |a, _| {
        let x = (a >> 32) as i32;
        Some((i64::from(x.wrapping_add(1)) + x.checked_add(1).map_or(0, i64::from)) as u64)
    });
}

#[test]
fn a_lane_count_of_uniform_operands_still_differs_between_lanes() {
    let ir = "define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %mask, i32 %factor) {
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %below = call i32 @llvm.amdgcn.mbcnt.lo(i32 %mask, i32 1000)
          %r = mul i32 %below, %factor
          %at = getelementptr i32, ptr addrspace(1) %out, i32 %id
          store i32 %r, ptr addrspace(1) %at
          ret void
        }";
    let launches = r#"[{"name": "count", "kernel": "k", "grid": [4, 1, 1], "workgroup": [4, 1, 1],
        "args": [{"buffer": "u32", "len": 4, "expect": [3000, 3003, 3003, 3006]},
                 {"value": "u32", "data": [5]}, {"value": "u32", "data": [3]}]}]"#;
    Folder::new().launch(&compile(ir), launches);
}

#[test]
fn a_tiny_addend_breaks_a_tie_in_a_bfloat_fma() {
    // 1.0625 squared lies midway between 0x3f90 and 0x3f91.
    let body = "%sign = shl i32 %a, 15
        %bits = or i32 %sign, 3456
        %half = trunc i32 %bits to i16
        %tiny = bitcast i16 %half to bfloat
        %sum = call bfloat @llvm.fma(bfloat 0xR3F88, bfloat 0xR3F88, bfloat %tiny)
        %rounded = bitcast bfloat %sum to i16
        %r = zext i16 %rounded to i32";
    assert_computes(32, body, |a, _| Some(0x3f91 - (a & 1)));
}
