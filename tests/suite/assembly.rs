//! Inline assembly means what it means to llvm-mc.

use egisel::Options;
use object::{Object, ObjectSection};

use crate::support::{Folder, compile_with, text};

fn code(object: &[u8]) -> Vec<u8> {
    let file = object::File::parse(object).unwrap();
    file.section_by_name(".text").unwrap().data().unwrap().to_vec()
}

fn kernel(text: &str) -> String {
    let text = text.replace('\n', "\\0A");
    format!(
        "define amdgpu_kernel void @k() {{ call void asm sideeffect \"{text}\", \"\"()\n ret void }}"
    )
}

#[track_caller]
fn agrees(processor: &str, text: &str) {
    let folder = Folder::new();
    folder.write("a.s", format!("{text}\n"));
    folder.run(&format!(
        "llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu={processor} -filetype=obj a.s -o a.o"
    ));
    let expected = code(&folder.read("a.o"));
    let ours = code(&compile_with(&kernel(text), &Options::new(processor)).object());
    assert!(
        ours.windows(expected.len()).any(|run| run == expected),
        "{text}\n{ours:x?}\n{expected:x?}"
    );
}

#[test]
fn comments_expressions_and_directives() {
    for text in [
        "# first\ns_mov_b32 s4, 1 ; second\n/* third */ s_mov_b32 s5, 2 // fourth",
        "v_mov_b32 v4, (3 + 4) * 100 - 1 << 2\nv_mov_b32 v5, ~0x10 & 0b111111 | 0100",
        ".set n, 3\nv_mov_b32 v[n], n * n\nm = n + 1\nv_mov_b32 v[m:m], -m",
        ".set i, 0\n.rept 3\nv_mov_b32 v[i], i\n.set i, i + 1\n.endr",
        ".if 1 > 2\ns_nop 1\n.else\ns_nop 2\n.endif\n.long 0xbf800003",
    ] {
        agrees("gfx900", text);
    }
}

#[test]
fn labels_are_reached_both_ways() {
    agrees(
        "gfx900",
        "1: s_sub_u32 s4, s4, 1\ns_cbranch_scc1 2f\ns_branch 1b\n2:\ns_cbranch_scc0 out\ns_nop 0\nout: s_nop 1",
    );
}

#[test]
fn older_names_are_taken() {
    for text in
        ["ds_read_b32 v1, v2", "global_load_dwordx2 v[2:3], v[4:5], off", "s_andn2_b32 s4, s5, s6"]
    {
        agrees("gfx1100", text);
    }
}

#[test]
fn operands_may_be_symbolic() {
    for (processor, text) in [
        ("gfx900", "s_getreg_b32 s4, hwreg(HW_REG_HW_ID, 8, 4)"),
        ("gfx900", "s_sendmsg sendmsg(MSG_GS, GS_OP_EMIT, 1)"),
        ("gfx900", "s_waitcnt vmcnt(1) & lgkmcnt(2)"),
        ("gfx900", "s_set_gpr_idx_on s4, gpr_idx(SRC0,DST)"),
        ("gfx900", "ds_swizzle_b32 v1, v2 offset:swizzle(SWAP,16)"),
        ("gfx900", "ds_swizzle_b32 v1, v2 offset:swizzle(QUAD_PERM,1,0,3,2)"),
        ("gfx1100", "s_delay_alu instid0(VALU_DEP_1) | instskip(NEXT) | instid1(SALU_CYCLE_1)"),
        ("gfx1100", "s_waitcnt_depctr depctr_va_vdst(0)"),
    ] {
        agrees(processor, text);
    }
}

#[test]
fn a_typed_access_has_a_format_in_any_spelling() {
    let access = |before: &str, after: &str| {
        format!("tbuffer_store_format_x v0, off, s[0:3], {before} s4 {after}\n")
    };
    let text = [
        access("", ""),
        access("dfmt:4, nfmt:7,", ""),
        access("nfmt:5,", ""),
        access("", "format:77 offset:4"),
        access("", "format:[BUF_NUM_FORMAT_SINT]"),
        access("", "format:[BUF_NUM_FORMAT_FLOAT,BUF_DATA_FORMAT_16_16]"),
    ];
    text.iter().for_each(|line| agrees("gfx900", line));
    for processor in ["gfx1030", "gfx1100", "gfx1201"] {
        agrees(processor, &access("", ""));
        agrees(processor, &access("", "format:[BUF_DATA_FORMAT_32_32,BUF_NUM_FORMAT_UINT]"));
        for name in [
            "INVALID",
            "16_FLOAT",
            "11_11_10_FLOAT",
            "10_10_10_2_SINT",
            "8_8_8_8_SNORM",
            "32_32_32_32_FLOAT",
        ] {
            agrees(processor, &access("", &format!("format:[BUF_FMT_{name}]")));
        }
    }
}

#[test]
fn what_the_compiler_never_writes_is_assembled() {
    for (processor, text) in [
        ("gfx900", "s_store_dwordx2 s[4:5], s[0:1], 0x10 glc"),
        ("gfx900", "ds_add_src2_u32 v0 offset:4"),
        ("gfx942", "s_atomic_add s4, s[0:1], s5 glc"),
        ("gfx942", "v_mfma_f32_16x16x16_f16 v[4:7], v[0:1], v[2:3], v[4:7]"),
        ("gfx942", "v_mfma_f32_4x4x1_16b_f32 v[4:7], v0, v1, v[4:7]"),
        ("gfx90a", "v_accvgpr_write a0, v0"),
        ("gfx950", "v_mfma_f32_16x16x16bf16_1k v[4:7], v[0:1], v[2:3], v[4:7]"),
        ("gfx1030", "s_waitcnt_vmcnt null, 0"),
        ("gfx1030", "global_atomic_csub v0, v1, v2, s[0:1] glc"),
        ("gfx1100", "ds_store_addtid_b32 v0 offset:8"),
        ("gfx1201", "s_waitcnt vmcnt(0) lgkmcnt(1)"),
        ("gfx1201", "s_prefetch_data s[0:1], 0x40, null, 7"),
    ] {
        agrees(processor, text);
    }
}

#[test]
fn the_emulator_names_an_instruction_that_it_does_not_run() {
    let folder = Folder::new();
    folder.write("k.ll", kernel("s_setvskip 1, 0"));
    folder.write("k.json", r#"[{"kernel": "k", "grid": [1], "workgroup": [1], "args": []}]"#);
    let output = folder.output("egisel", &["run", "k.ll", "k.json", "--mcpu", "gfx900"]);
    let report = text(&output.stdout) + &text(&output.stderr);
    assert!(report.contains("not modelled, in `s_setvskip 1, 0`"), "{report}");
}

#[test]
fn a_result_may_be_among_the_clobbers() {
    let ir = r#"define amdgpu_kernel void @k(ptr addrspace(1) %p) {
        %x = call i32 asm "v_mov_b32 v5, 7", "={v5},~{v[4:6]}"()
        store i32 %x, ptr addrspace(1) %p
        ret void
    }"#;
    let launch = r#"[{"kernel": "k", "grid": [1], "workgroup": [1], "args": [{"buffer": "u32", "len": 1, "expect": [7]}]}]"#;
    crate::support::launch_everywhere(ir, 3, launch);
}

#[test]
fn a_fault_in_the_text_is_named() {
    for (text, message) in [
        ("s_branch nowhere", "its own statement"),
        ("s_mov_b32 s4, 1 / 0", "no value"),
        (".rept 1000000000\ns_nop 0\n.endr", "limited to"),
    ] {
        let error = egisel::compile(kernel(text).as_bytes(), &Options::new("gfx900")).unwrap_err();
        assert!(error.to_string().contains(message), "{text}: {error}");
    }
}
