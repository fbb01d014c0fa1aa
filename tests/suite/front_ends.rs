//! IR and flags as Triton, tinygrad and the newest LLVM write them.

use egisel::Options;
use egisel_llvm_ir::ConstKind;

use crate::support::{Code, Folder, compile, compile_with, launch_everywhere};

fn literal(text: &str) -> Option<u64> {
    let module = egisel_llvm_ir::read(format!("@g = global {text}").as_bytes()).ok()?;
    match module.constant(module.globals[0].init?).kind {
        ConstKind::Float(bits) => Some(bits),
        _ => None,
    }
}

#[test]
fn float_literals_have_every_spelling() {
    for (text, bits) in [
        ("float -inf", 0xff80_0000),
        ("half -qnan", 0xfe00),
        ("bfloat +nan(0x3F)", 0x7fff),
        ("double +snan(0x1)", 0x7ff0_0000_0000_0001),
        ("float f0x3FB8AA3B", 0x3fb8_aa3b),
        ("float 1.000000e-01", 0x3dcc_cccd),
        ("float 0x3FB99999A0000000", 0x3dcc_cccd),
        ("float -0xfff.fffp5", 0xc7ff_ffff),
        ("double 0x1.8p+1", 0x4008_0000_0000_0000),
        ("half 0x1.0p-24", 1),
        ("half -0.0", 0x8000),
        ("half 0.1", 0x2e66),
        ("half 65519.0", 0x7bff),
        ("half 1.00048828125", 0x3c00),
        ("half 1.000488281250000000000000001", 0x3c01),
        ("half 1.001464843749999999999999999", 0x3c01),
        ("bfloat 3.14", 0x4049),
    ] {
        assert_eq!(literal(text), Some(bits), "{text}");
    }
    for text in [
        "half 65520.0",
        "float 1.0e-50",
        "half f0x10000",
        "float +snan(0x0)",
        "float 0x3FB999999999999A",
    ] {
        assert_eq!(literal(text), None, "{text}");
    }
}

const SQUARE_ROOT: &str = "define amdgpu_kernel void @k(ptr addrspace(1) %p) ATTRIBUTES {
    %x = load float, ptr addrspace(1) %p
    %y = call float @llvm.sqrt.f32(float %x)
    store float %y, ptr addrspace(1) %p
    ret void
}";

#[test]
fn a_triple_may_name_the_processor() {
    let plain = SQUARE_ROOT.replace("ATTRIBUTES", "");
    for (version, processor) in [
        ("9.42", "gfx942"),
        ("9.0a", "gfx90a"),
        ("12.01", "gfx1201"),
        ("10.3", "gfx10-3-generic"),
        ("11", "gfx11-generic"),
    ] {
        let ir = format!("target triple = \"amdgpu{version}-amd-amdhsa\"\n{plain}");
        let expected = compile_with(&plain, &Options::new(processor)).object();
        assert!(compile_with(&ir, &Options::default()).object() == expected, "{version}");
    }
}

#[test]
fn denormal_fpenv_says_what_the_older_attributes_do() {
    let object =
        |attributes: &str| compile(&SQUARE_ROOT.replace("ATTRIBUTES", attributes)).object();
    for (new, old) in [
        ("float: preservesign", r#""denormal-fp-math-f32"="preserve-sign""#),
        (
            "preservesign|ieee, float: ieee",
            r#""denormal-fp-math"="preserve-sign,ieee" "denormal-fp-math-f32"="ieee""#,
        ),
    ] {
        let found = object(&format!("denormal_fpenv({new})"));
        assert!(found == object(old) && found != object(""), "{new}");
    }
}

#[test]
fn an_intrinsics_suffix_does_not_choose_its_overload() {
    let ir = SQUARE_ROOT.replace("ATTRIBUTES", "");
    for suffix in ["float", "f64", "single"] {
        assert!(compile(&ir.replace("f32", suffix)).object() == compile(&ir).object(), "{suffix}");
    }
}

#[test]
fn settings_that_change_nothing_are_accepted() {
    let folder = Folder::new();
    folder.write("k.ll", SQUARE_ROOT.replace("ATTRIBUTES", ""));
    let compile = |flags: &str| folder.run(&format!("egisel compile k.ll -mcpu=gfx942 {flags}"));
    let idle =
        "-mattr=+cumode,-real-true16,+dot1-insts -enable-no-nans-fp-math -frame-pointer=none";
    assert_eq!(compile(idle), compile("-O3"));
}

#[test]
fn fp_contract_fuses_everything_or_only_what_is_marked() {
    let ir = "define float @f(float %a, float %b, float %c, float %d) {
        %product = fmul float %a, %b
        %sum = fadd float %product, %c
        %fused = call float @llvm.fmuladd.f32(float %sum, float %d, float %a)
        ret float %fused
    }";
    let folder = Folder::new();
    folder.write("k.ll", ir);
    let fused = |mode| {
        folder
            .run(&format!("egisel compile k.ll -mcpu=gfx942 -fp-contract={mode}"))
            .matches("v_fma")
            .count()
    };
    assert_eq!(["fast", "on", "off"].map(fused), [2, 1, 0]);
}

#[test]
fn rocm_6_adds_bfloats_that_it_types_as_integers() {
    let ir = "define amdgpu_kernel void @k(ptr addrspace(1) %p) {
        call <2 x i16> @llvm.amdgcn.global.atomic.fadd.v2bf16.p1(ptr addrspace(1) %p, <2 x i16> <i16 16256, i16 16384>)
        ret void
    }";
    // Three lanes each add 1 and 2 to 1 and 1.
    let launch = r#"[{"kernel": "k", "grid": [3], "workgroup": [3],
        "args": [{"buffer": "bf16", "data": [1, 1], "expect": [4, 7]}]}]"#;
    launch_everywhere(ir, 3, launch);
}

#[test]
fn a_legacy_product_of_zero_and_infinity_is_zero() {
    let ir = "define amdgpu_kernel void @k(ptr addrspace(1) %p, float %a, float %b) {
        %c = load float, ptr addrspace(1) %p
        %first = call float @llvm.amdgcn.fma.legacy(float %a, float 0x7FF0000000000000, float %c)
        %second = call float @llvm.amdgcn.fma.legacy(float %b, float %first, float %c)
        store float %second, ptr addrspace(1) %p
        ret void
    }";
    let launch = r#"[{"kernel": "k", "grid": [1], "workgroup": [1], "args": [
        {"buffer": "f32", "data": [3], "expect": [9]}, {"value": "f32", "data": [0]}, {"value": "f32", "data": [2]}]}]"#;
    for processor in ["gfx1030", "gfx1100", "gfx1201"] {
        Folder::new().launch(&compile_with(ir, &Options::new(processor)), launch);
    }
}

#[test]
fn what_llvms_tests_do_on_cdna_compiles() {
    let ir = "define amdgpu_kernel void @k(ptr addrspace(1) %p) {
        %c = load <32 x float>, ptr addrspace(1) %p
        %d = call <32 x float> @llvm.amdgcn.mfma.f32.32x32x4f16(<4 x half> undef, <4 x half> undef, <32 x float> %c, i32 0, i32 0, i32 0)
        store <32 x float> %d, ptr addrspace(1) %p
        ret void
    }";
    let code = Code::of(&compile_with(ir, &Options::new("gfx942")), "k");
    assert_eq!(code.count("v_mfma"), 1);
    let ir = r#"target triple = "amdgcn-amd-amdpal"
    define amdgpu_ps void @k(float %x) {
        %lives = fcmp ogt float %x, 0.0
        call void @llvm.amdgcn.kill(i1 %lives)
        ret void
    }"#;
    assert_eq!(Code::of(&compile_with(ir, &Options::new("gfx942")), "k").count("exp "), 0);
}
