//! Code from `llc-22`, whose results are known without the instruction definitions.

mod common;

use egisel_emulator::CodeObject;

fn compile(triple: &str, processor: &str, ir: &str) -> CodeObject {
    let (triple, processor) =
        (format!("-mtriple=amdgcn-amd-{triple}"), format!("-mcpu={processor}"));
    let object = common::tool("llc-22", &[&triple, &processor, "-filetype=obj"], ir.as_bytes());
    let linked = if triple.ends_with("hsa") {
        common::tool("ld.lld-22", &["-shared"], &object)
    } else {
        object
    };
    CodeObject::load(&linked).unwrap()
}

/// Applies `body`, which makes `%r` from `%a` and `%b`, to each pair of 64-bit patterns.
fn map(processor: &str, body: &str, more: &str, pairs: &[[u64; 2]]) -> Vec<u64> {
    let ir = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %pairs) {{
          %x = call i32 @llvm.amdgcn.workitem.id.x()
          %y = call i32 @llvm.amdgcn.workgroup.id.y()
          %p = getelementptr [64 x [2 x i64]], ptr addrspace(1) %pairs, i32 %y, i32 %x
          %q = getelementptr i64, ptr addrspace(1) %p, i32 1
          %a = load i64, ptr addrspace(1) %p\n%b = load i64, ptr addrspace(1) %q
          {}\nstore i64 %r, ptr addrspace(1) %p\nret void\n}}\n{more}",
        body.replace(';', "\n")
    );
    let (rows, data) = (pairs.len() / 64, pairs.concat());
    let json = format!(
        r#"{{"kernel": "k", "grid": [64, {rows}], "workgroup": [64], "args": [{{"buffer": "u64", "data": {data:?}}}]}}"#
    );
    let words = common::launch(&compile("amdhsa", processor, &ir), &json).unwrap().remove(0);
    words.chunks(4).map(|pair| u64::from(pair[0]) | u64::from(pair[1]) << 32).collect()
}

/// Every pair of 64 values, whose exponents gather at both ends of the range.
fn float_pairs(exponent_bits: u32, fraction_bits: u32) -> Vec<[u64; 2]> {
    let (top, fractions) = ((1u64 << exponent_bits) - 1, (1u64 << fraction_bits) - 1);
    let exponents = [
        0,
        0,
        1,
        2,
        20,
        24,
        54,
        top / 4,
        top / 2 - 1,
        top / 2,
        top / 2 + 9,
        top * 7 / 8,
        top - 3,
        top - 2,
        top - 1,
        top,
    ];
    let value = |i: u64| {
        let fraction =
            [0, fractions, 1 << (i % 23), i.wrapping_mul(0x9e37_79b9_7f4a_7c15)][i as usize / 16];
        (u64::from(i.is_multiple_of(3)) << exponent_bits | exponents[i as usize % 16])
            << fraction_bits
            | fraction & fractions
    };
    (0..64 * 64).map(|i| [value(i / 64), value(i % 64)]).collect()
}

#[test]
fn single_division_is_correctly_rounded_at_every_scale() {
    let body = "%c = trunc i64 %a to i32; %d = trunc i64 %b to i32; %e = bitcast i32 %c to float; %f = bitcast i32 %d to float
        %g = fdiv float %e, %f; %h = bitcast float %g to i32; %r = zext i32 %h to i64";
    let pairs = float_pairs(8, 23);
    for (pair, got) in pairs.iter().zip(map("gfx900", body, "", &pairs)) {
        let [a, b, got] = [pair[0], pair[1], got].map(|bits| f32::from_bits(bits as u32));
        assert!(
            got.to_bits() == (a / b).to_bits() || (got.is_nan() && (a / b).is_nan()),
            "{a:e} / {b:e} gave {got:e}"
        );
    }
}

#[test]
fn double_division_and_square_root_are_correctly_rounded() {
    let pairs = float_pairs(11, 52);
    let quotient: fn(f64, f64) -> f64 = |a, b| a / b;
    for (operation, exact) in
        [("fdiv double %c, %d", quotient), ("call double @llvm.sqrt(double %c)", |a, _| a.sqrt())]
    {
        let body = format!(
            "%c = bitcast i64 %a to double; %d = bitcast i64 %b to double; %e = {operation}; %r = bitcast double %e to i64"
        );
        for (pair, got) in pairs.iter().zip(map("gfx906", &body, "", &pairs)) {
            let [a, b, got] = [pair[0], pair[1], got].map(f64::from_bits);
            assert!(
                got.to_bits() == exact(a, b).to_bits() || (got.is_nan() && exact(a, b).is_nan()),
                "{a:e}, {b:e} gave {got:e}"
            );
        }
    }
}

#[test]
fn trig_preop_gives_the_digits_of_two_over_pi() {
    let body = "%c = trunc i64 %a to i32; %d = call double @llvm.amdgcn.trig.preop(double 1.0, i32 %c); %r = bitcast double %d to i64";
    let pieces = map("gfx900", body, "", &(0..64).map(|i| [i, 0]).collect::<Vec<_>>());
    assert_eq!(pieces[..2], [0x3fe4_5f30_6dc9_c882, 0x3c94_a7f0_9d5f_47d4]);
}

#[test]
fn calls_use_the_stack_and_the_global_offset_table() {
    let more = "@scale = addrspace(1) global i64 3
        @pointer = addrspace(1) global ptr addrspace(1) @scale
        define i64 @sum(i64 %n) noinline {
          %slot = alloca i64, addrspace(5)
          %flat = addrspacecast ptr addrspace(5) %slot to ptr
          store volatile i64 %n, ptr %flat
          %done = icmp eq i64 %n, 0
          br i1 %done, label %base, label %step
        base:
          %p = load ptr addrspace(1), ptr addrspace(1) @pointer
          %s = load i64, ptr addrspace(1) %p
          ret i64 %s
        step:
          %m = sub i64 %n, 1
          %rest = call i64 @sum(i64 %m)
          %own = load volatile i64, ptr addrspace(5) %slot
          %all = add i64 %rest, %own
          ret i64 %all
        }";
    let sums = map(
        "gfx900",
        "%r = call i64 @sum(i64 %a)",
        more,
        &(0..64).map(|i| [i % 9, 0]).collect::<Vec<_>>(),
    );
    assert_eq!(sums, (0..64).map(|i| 3 + (0..=i % 9).sum::<u64>()).collect::<Vec<_>>());
}

#[test]
fn dot_products_add_their_elements() {
    let body = "%c = trunc i64 %a to i32; %d = trunc i64 %b to i32
        %e = call i32 @llvm.amdgcn.sdot4(i32 %c, i32 %d, i32 5, i1 false); %r = sext i32 %e to i64";
    let pairs: Vec<_> = (1..=64u64).map(|i| [i * 0x9e37_79b9, i * 0x7f4a_7c15]).collect();
    let dot = |[a, b]: [u64; 2]| {
        (0..4)
            .map(|i| i64::from((a >> (8 * i)) as i8) * i64::from((b >> (8 * i)) as i8))
            .sum::<i64>()
    };
    assert_eq!(
        map("gfx906", body, "", &pairs),
        pairs.iter().map(|&pair| (dot(pair) + 5) as u64).collect::<Vec<_>>()
    );
}

/// A pixel shader's one sample of an image of `r32_float` texels that count up from 0.
fn sample(name: &str, float: &str, address: &[f32], size: &[u32], sampler: &str) -> f32 {
    let parameters: String = (0..address.len()).map(|i| format!("{float} %a{i}, ")).collect();
    let ir = format!(
        "define amdgpu_ps float @s({parameters}<8 x i32> inreg %image, <4 x i32> inreg %sampler) {{
          %v = call float @llvm.amdgcn.image.sample.{name}(i32 1, {parameters}<8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
          ret float %v\n}}"
    );
    let dim = name.rsplit('.').next().unwrap();
    let shrinking =
        if dim.contains("array") || dim == "cube" { size.len() - 1 } else { size.len() };
    let texels = size.iter().product::<u32>();
    let data: Vec<u32> = (0..texels + (texels >> shrinking)).collect();
    let element = if float == "half" { "f16" } else { "f32" };
    let lanes: String = address
        .iter()
        .map(|x| format!(r#"{{"buffer": "{element}", "data": [{x:?}], "as": "lanes"}},"#))
        .collect();
    let json = format!(
        r#"{{"kernel": "s", "grid": [1], "workgroup": [1], "args": [{lanes}
        {{"buffer": "f32", "data": {data:?}, "as": {{"image": {{"dim": "{dim}", "format": "r32_float", "size": {size:?}, "levels": 2}}}}}},
        {{"value": "u32", "sampler": {{{sampler}}}}}, {{"buffer": "f32", "len": 1, "as": "returned"}}]}}"#
    );
    f32::from_bits(
        common::launch(&compile("amdpal", "gfx900", &ir), &json).unwrap().last().unwrap()[0],
    )
}

#[test]
fn samples_find_their_texel_with_either_width_of_address() {
    let (nearest, linear) = (r#""mip": "nearest""#, r#""filter": "linear", "mip": "linear""#);
    let cases: [(_, &[f32], &[u32], _, _); 10] = [
        ("lz.1d", &[0.625], &[4], nearest, 2.0),
        ("lz.1d", &[1.375], &[4], r#""wrap": "repeat""#, 1.0),
        ("lz.2d", &[0.5, 0.25], &[4, 4], linear, 3.5),
        ("l.2d", &[0.75, 0.25, 1.0], &[4, 4], nearest, 17.0),
        ("l.2d", &[0.25, 0.25, 0.5], &[4, 4], linear, 9.25),
        ("l.cube", &[1.625, 1.375, 3.0, 0.0], &[4, 4, 6], nearest, 54.0),
        ("lz.2darray", &[0.125, 0.625, 1.0], &[4, 4, 2], nearest, 24.0),
        ("d.1d", &[0.0, 0.5, 0.75], &[4], nearest, 5.0),
        ("d.2d", &[0.25, 0.0, 0.0, 0.125, 0.375, 0.875], &[4, 4], nearest, 13.0),
        (
            "d.cl.3d",
            &[0.0, 0.0, 0.0, 0.0, 0.0, 0.5, 0.25, 0.75, 0.75, 0.0],
            &[4, 4, 4],
            nearest,
            70.0,
        ),
    ];
    for (name, address, size, sampler, texel) in cases {
        for float in ["float", "half"] {
            assert_eq!(sample(name, float, address, size, sampler), texel, "{name} with {float}");
        }
    }
}

#[test]
fn a_pixel_shader_takes_derivatives_from_helpers_and_exports_live_pixels() {
    let ir = "define amdgpu_ps void @s(<8 x i32> inreg %image, <4 x i32> inreg %sampler, i32 inreg %m0, float %i, float %j) {
        %part = call float @llvm.amdgcn.interp.p1(float %i, i32 0, i32 0, i32 %m0)
        %s = call float @llvm.amdgcn.interp.p2(float %part, float %j, i32 0, i32 0, i32 %m0)
        %v = call float @llvm.amdgcn.image.sample.1d(i32 1, float %s, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
        call void @llvm.amdgcn.exp(i32 0, i32 3, float %v, float %s, float poison, float poison, i1 true, i1 true)
        ret void\n}";
    let json = r#"{"kernel": "s", "grid": [4], "workgroup": [4], "shader": {"live": 2, "attributes": [[0.25, 0.5, 0]]}, "args": [
        {"buffer": "u8", "data": [0, 0, 0, 0, 0, 51, 0], "as": {"image": {"dim": "1d", "format": "r8_unorm", "size": [4], "levels": 3}}},
        {"value": "u32", "sampler": {"mip": "nearest"}}, {"value": "u32", "data": [0]},
        {"buffer": "f32", "data": [0, 1, 0, 1], "as": "lanes"}, {"buffer": "f32", "data": [0, 0, 1, 1], "as": "lanes"},
        {"buffer": "f32", "len": 16, "as": {"export": "mrt0"}}]}"#;
    let exported = common::launch(&compile("amdpal", "gfx900", ir), json).unwrap().remove(5);
    let mut expected = [0; 16];
    expected[4..6].copy_from_slice(&[0.2f32.to_bits(), 0.75f32.to_bits()]);
    assert_eq!(exported, expected);
}

#[test]
fn images_and_buffers_convert_and_drop_what_is_out_of_range() {
    let ir = "define amdgpu_kernel void @k(ptr addrspace(4) %image, ptr addrspace(8) %texels, ptr addrspace(8) %raw, <8 x i32> %counts) {
        %x = call i32 @llvm.amdgcn.workitem.id.x()
        %descriptor = load <8 x i32>, ptr addrspace(4) %image
        %v = call <4 x float> @llvm.amdgcn.struct.ptr.buffer.load.format(ptr addrspace(8) %texels, i32 %x, i32 0, i32 0, i32 0)
        call void @llvm.amdgcn.image.store.2d(<4 x float> %v, i32 15, i32 0, i32 %x, <8 x i32> %descriptor, i32 0, i32 0)
        %old = call i32 @llvm.amdgcn.image.atomic.add.1d(i32 5, i32 1, <8 x i32> %counts, i32 0, i32 0)
        %offset = shl i32 %x, 2
        call void @llvm.amdgcn.raw.ptr.buffer.store(i32 %old, ptr addrspace(8) %raw, i32 %offset, i32 0, i32 0)
        ret void\n}";
    let json = r#"{"kernel": "k", "grid": [4], "workgroup": [4], "args": [
        {"buffer": "u32", "data": [9, 9, 9], "as": {"image": {"dim": "2d", "format": "rgba8_unorm", "size": [1, 3]}}},
        {"buffer": "f16", "data": [1, 0.5, -1, 2], "as": {"records": {"stride": 4, "format": "rg16_float"}}},
        {"buffer": "u32", "len": 3, "as": {"records": {}}},
        {"buffer": "u32", "len": 2, "as": {"image": {"dim": "1d", "format": "r32_uint", "size": [2]}}}]}"#;
    let buffers = common::launch(&compile("amdhsa", "gfx900", ir), json).unwrap();
    assert_eq!(buffers[0], [0xff00_80ff, 0xff00_ff00, 0xff00_0000]);
    assert_eq!(buffers[2..], [vec![0, 5, 10], vec![0, 20]]);
}

#[test]
fn a_matrix_product_spreads_its_elements_over_the_lanes() {
    // Lane n holds A[n % 16][n / 16] and B[n / 16][n % 16], and rows 4 (n / 16) on of column n % 16.
    let body = "%c = uitofp i64 %a to float; %d = uitofp i64 %b to float
        %e = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x4f32(float %c, float %d, <4 x float> splat (float 1.0), i32 0, i32 0, i32 0)
        %f = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x4f32(float %c, float %d, <4 x float> %e, i32 0, i32 0, i32 0)
        %g = fptoui <4 x float> %f to <4 x i16>; %r = bitcast <4 x i16> %g to i64";
    let pairs: Vec<_> = (0..64).map(|lane| [lane, lane * 7 % 31]).collect();
    let product = |row: usize, column: usize| {
        (0..4).map(|k| pairs[row + 16 * k][0] * pairs[column + 16 * k][1]).sum::<u64>()
    };
    let lane = |n: usize| {
        (0..4).map(|i| (1 + 2 * product(n / 16 * 4 + i, n % 16)) << (16 * i)).sum::<u64>()
    };
    for processor in ["gfx908", "gfx90a", "gfx942"] {
        assert_eq!(map(processor, body, "", &pairs), (0..64).map(lane).collect::<Vec<_>>());
    }
}
