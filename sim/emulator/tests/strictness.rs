//! Each fault, beside the nearest code that is free of it.

mod common;

use egisel_emulator::{CodeObject, Error, Fault, Region};
use egisel_isa::Reg;

/// A kernel with its buffer's address in `s[0:1]`, its lane's byte offset in `v1`, 16 VGPRs, 512
/// bytes of LDS and 16 bytes of scratch a lane.
fn assemble(processor: &str, body: &str) -> Vec<u8> {
    let source = format!(
        ".amdgcn_target \"amdgcn-amd-amdhsa--{processor}\"
        .text\n.globl k\n.p2align 8\n.type k,@function\nk:
        s_add_u32 flat_scratch_lo, s2, s4\ns_addc_u32 flat_scratch_hi, s3, 0
        s_load_dwordx2 s[0:1], s[0:1], 0\nv_lshlrev_b32 v1, 2, v0\ns_waitcnt lgkmcnt(0)
        {}\ns_endpgm
        .rodata\n.p2align 6\n.amdhsa_kernel k
        .amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_user_sgpr_flat_scratch_init 1
        .amdhsa_system_sgpr_workgroup_id_x 0\n.amdhsa_system_sgpr_private_segment_wavefront_offset 1
        .amdhsa_group_segment_fixed_size 512\n.amdhsa_private_segment_fixed_size 16
        .amdhsa_next_free_vgpr 16\n.amdhsa_next_free_sgpr 18\n.end_amdhsa_kernel
        .amdgpu_metadata
{{amdhsa.version: [1, 2], amdhsa.kernels: [{{.name: k, .symbol: k.kd, .kernarg_segment_size: 8,
 .kernarg_segment_align: 8, .group_segment_fixed_size: 512, .private_segment_fixed_size: 16,
 .wavefront_size: 64, .sgpr_count: 24, .vgpr_count: 16, .max_flat_workgroup_size: 128,
 .args: [{{.offset: 0, .size: 8, .value_kind: global_buffer}}]}}]}}
        .end_amdgpu_metadata",
        body.replace(';', "\n")
    );
    let xnack = if processor.ends_with('+') { "-mattr=+xnack" } else { "-mattr=" };
    let flags = ["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx900", xnack, "-filetype=obj"];
    common::tool("llvm-mc-22", &flags, source.as_bytes())
}

const LAUNCH: &str = r#"{"kernel": "k", "grid": [128], "workgroup": [128], "args": [{"buffer": "u32", "len": 128}]}"#;

fn run_on(processor: &str, body: &str) -> Result<Vec<u32>, Error> {
    let object = CodeObject::load(&assemble(processor, body)).unwrap();
    common::launch(&object, LAUNCH).map(|mut buffers| buffers.remove(0))
}

/// The fault of `body` with `wrong` for its `?`. With `right` there, it must have none.
fn fault(body: &str, wrong: &str, right: &str) -> Fault {
    run_on("gfx900", &body.replace('?', right)).unwrap();
    run_on("gfx900", &body.replace('?', wrong)).unwrap_err().fault
}

fn missing(vgpr: u16, counter: &'static str) -> Fault {
    Fault::MissingWait { register: Reg::vgpr(vgpr), counter }
}

#[test]
fn vector_loads_complete_in_order() {
    let body = "global_load_dword v2, v1, s[0:1]; global_load_dword v3, v1, s[0:1]; s_waitcnt vmcnt(1); v_mov_b32 v4, ?";
    assert_eq!(fault(body, "v3", "v2"), missing(3, "vmcnt"));
}

#[test]
fn a_register_that_awaits_a_load_may_not_be_written() {
    let body = "ds_read_b32 v2, v1; ? v2, v1";
    assert_eq!(fault(body, "v_mov_b32", "ds_read_b32"), missing(2, "lgkmcnt"));
}

#[test]
fn scalar_loads_complete_in_any_order() {
    let body = "s_load_dword s8, s[0:1], 0; s_load_dword s9, s[0:1], 4; s_waitcnt lgkmcnt(?); s_mov_b32 s10, s8";
    assert_eq!(
        fault(body, "1", "0"),
        Fault::MissingWait { register: Reg::sgpr(8), counter: "lgkmcnt" }
    );
}

#[test]
fn a_flat_load_needs_both_counters() {
    let body = "v_mov_b32 v2, s0; v_mov_b32 v3, s1; flat_load_dword v4, v[2:3]; s_waitcnt vmcnt(0) ?; v_mov_b32 v5, v4";
    assert_eq!(fault(body, "", "lgkmcnt(0)"), missing(4, "lgkmcnt"));
}

#[test]
fn each_hazard_needs_its_wait_states() {
    for (body, wrong, right) in [
        (
            "v_mov_b32 v2, s0; v_readfirstlane_b32 s0, v2; ?; global_load_dword v2, v1, s[0:1]",
            "s_nop 3",
            "s_nop 4",
        ),
        ("v_readfirstlane_b32 s8, v0; ?; v_readlane_b32 s9, v0, s8", "s_nop 2", "s_nop 3"),
        ("v_cmp_eq_u32 vcc, 0, v0; ?; v_div_fmas_f32 v2, v0, v0, v0", "s_nop 2", "s_nop 3"),
        ("v_mov_b32 v2, 0; ?; v_mov_b32 v3, v2 row_shr:1", "s_nop 0", "s_nop 1"),
        ("v_cmpx_ne_u32 vcc, 0, v0; ?; v_mov_b32 v3, v0 row_shr:1", "s_nop 3", "s_nop 4"),
        (
            "v_mov_b32 v2, 0; global_store_dwordx4 v2, v[4:7], s[0:1]; ?; v_mov_b32 v5, 0",
            "",
            "s_nop 0",
        ),
        ("s_mov_b32 m0, 0; ?; s_movrels_b32 s8, s0", "", "s_nop 0"),
        (
            "s_setreg_imm32_b32 hwreg(1, 4, 2), 3; ?; s_getreg_b32 s8, hwreg(1)",
            "s_nop 0",
            "s_nop 1",
        ),
    ] {
        assert!(matches!(fault(body, wrong, right), Fault::Hazard { missing: 1, .. }), "{body}");
    }
}

#[test]
fn a_replayed_load_may_not_lose_its_address() {
    let body = "global_load_dword v2, v1, s[0:1]; global_load_dword v1, v1, s[0:1]";
    assert_eq!(run_on("gfx900:xnack+", body).unwrap_err().fault, Fault::Replay);
    run_on("gfx900:xnack+", &body.replace(';', "; s_nop 0;")).unwrap();
}

#[test]
fn registers_stay_within_the_descriptors_counts() {
    let vector = Fault::RegisterCount { register: Reg::vgpr(16), allowed: 16 };
    assert_eq!(fault("v_lshlrev_b64 ?, 1, 1", "v[15:16]", "v[14:15]"), vector);
    let scalar = Fault::RegisterCount { register: Reg::sgpr(18), allowed: 18 };
    assert_eq!(fault("s_mov_b32 ?, 0", "s18", "s17"), scalar);
}

#[test]
fn a_stray_access_names_its_instruction_and_lane() {
    let error = run_on("gfx900", "global_store_dword v1, v0, s[0:1] offset:8").unwrap_err();
    assert_eq!(
        error.to_string(),
        "an access of 4 bytes at offset 512 is outside the buffer of argument 0, in \
         `global_store_dword v1, v0, s[0:1] offset:8` at k+0x18 (group [0, 0, 0], wave 1, lane 62)"
    );
}

#[test]
fn lds_and_scratch_have_bounds() {
    let lds = fault("ds_write_b32 v1, v0 offset:?", "1", "0");
    assert!(matches!(lds, Fault::OutOfBounds { region: Region::Lds, address: 509, .. }));
    let scratch = fault("v_mov_b32 v2, 4; scratch_store_dword v2, v0, off offset:?", "12", "8");
    assert!(matches!(scratch, Fault::OutOfBounds { region: Region::Scratch, address: 16, .. }));
}

#[test]
fn a_flat_access_takes_its_aperture_from_the_base_alone() {
    let body = "s_mov_b64 s[8:9], src_shared_base; v_mov_b32 v3, s9; ?; flat_store_dword v[2:3], v0 offset:8";
    let below = "v_mov_b32 v2, -4; v_add_u32 v3, -1, v3";
    assert!(matches!(
        fault(body, below, "v_mov_b32 v2, 0"),
        Fault::OutOfBounds { region: Region::Global, .. }
    ));
}

#[test]
fn an_lds_write_must_land_before_the_barrier() {
    let body = "ds_write_b32 v1, v0; ?; s_barrier; v_xor_b32 v2, 256, v1; ds_read_b32 v2, v2";
    assert_eq!(fault(body, "", "s_waitcnt lgkmcnt(0)"), Fault::UnsettledLds { address: 256 });
}

#[test]
fn endless_and_lost_code_stops() {
    assert_eq!(fault("s_branch ?", "-1", "0"), Fault::StepLimit(1_000_000));
    assert!(matches!(fault("?", "s_setpc_b64 s[0:1]", ""), Fault::BadJump { .. }));
    assert!(matches!(fault("?", ".long 0xffffffff", ""), Fault::Decode(_)));
    assert_eq!(fault("s_trap ?", "2", "3"), Fault::Trap);
}

#[test]
fn dpp_scans_a_wave() {
    let steps = [
        "row_shr:1",
        "row_shr:2",
        "row_shr:4",
        "row_shr:8",
        "row_bcast:15 row_mask:0xa",
        "row_bcast:31 row_mask:0xc",
    ];
    let scan = steps.map(|step| format!("s_nop 1; v_add_u32 v0, v0, v0 {step};")).concat();
    let sums = run_on("gfx900", &(scan + "global_store_dword v1, v0, s[0:1]")).unwrap();
    assert_eq!(sums, (0..128).map(|item| (item & 64..=item).sum()).collect::<Vec<u32>>());
}

#[test]
fn the_crossbar_moves_values_between_lanes() {
    let moved = |body: &str| {
        run_on(
            "gfx900",
            &format!("{body}; s_waitcnt lgkmcnt(0); global_store_dword v1, v2, s[0:1]"),
        )
        .unwrap()
    };
    let each = |source: fn(u32) -> u32| {
        (0..128).map(|item| item & 64 | source(item) & 63).collect::<Vec<u32>>()
    };
    assert_eq!(moved("ds_bpermute_b32 v2, v1, v0 offset:4"), each(|lane| lane + 1));
    assert_eq!(moved("ds_permute_b32 v2, v1, v0 offset:4"), each(|lane| lane + 63));
    assert_eq!(moved("ds_swizzle_b32 v2, v0 offset:swizzle(SWAP,16)"), each(|lane| lane ^ 16));
    assert_eq!(
        moved("ds_swizzle_b32 v2, v0 offset:swizzle(QUAD_PERM,3,2,1,0)"),
        each(|lane| lane ^ 3)
    );
}

#[test]
fn cycles_count_issue_and_the_stall_at_a_wait() {
    let cycles = |body: &str| {
        let object = CodeObject::load(&assemble("gfx900", body)).unwrap();
        let launches = egisel_launch::parse(format!("[{LAUNCH}]").as_bytes()).unwrap();
        egisel_emulator::run(&object, &launches[0], 1000).unwrap().cycles / 2
    };
    let base = cycles("");
    assert_eq!(cycles("v_mul_lo_u32 v2, v0, v0") - base, 16);
    assert_eq!(cycles("global_load_dword v2, v1, s[0:1]; s_waitcnt vmcnt(0)") - base, 324);
    assert_eq!(
        cycles("global_load_dword v2, v1, s[0:1]; v_mul_lo_u32 v3, v0, v0; s_waitcnt vmcnt(0)")
            - base,
        324
    );
}

#[test]
fn a_damaged_object_is_refused_or_runs_without_a_panic() {
    let relocatable = assemble("gfx900", "global_store_dword v1, v0, s[0:1]");
    let launches = egisel_launch::parse(format!("[{LAUNCH}]").as_bytes()).unwrap();
    let mut refused = 0;
    for bytes in [common::tool("ld.lld-22", &["-shared"], &relocatable), relocatable] {
        for at in 0..bytes.len() {
            let mut damaged = bytes.clone();
            damaged[at] ^= 0x80 >> (at % 8);
            match CodeObject::load(&damaged) {
                Ok(object) => drop(egisel_emulator::run(&object, &launches[0], 1000)),
                Err(_) => refused += 1,
            }
        }
    }
    assert!(refused > 100);
}

#[test]
fn an_object_that_asks_for_too_much_memory_is_refused() {
    let load = |bytes: u32| {
        CodeObject::load(&assemble("gfx900", &format!(".bss;.zero {bytes};.text"))).map(drop)
    };
    load(1 << 20).unwrap();
    let error = load(1_000_000_000).unwrap_err().to_string();
    assert!(error.contains("limit of 256 MiB"), "{error}");
}

#[test]
fn vccz_is_stale_after_a_write_to_half_of_vcc() {
    let body = "s_mov_b32 vcc_lo, 0; s_mov_b32 vcc_hi, 0; ?; s_nop 4; s_cbranch_vccnz 0";
    assert!(matches!(fault(body, "", "s_mov_b64 vcc, vcc"), Fault::Unresolved(_)));
}

#[test]
fn a_reload_of_exec_delays_memory() {
    let body = "v_readlane_b32 exec_lo, v1, 1; ?; global_load_dword v2, v1, s[0:1]";
    assert!(matches!(fault(body, "s_nop 3", "s_nop 4"), Fault::Hazard { missing: 1, .. }));
}

#[test]
fn no_load_is_pending_at_an_invalidation() {
    let body = "global_load_dword v2, v1, s[0:1]; ?; buffer_wbinvl1_vol";
    assert!(matches!(fault(body, "", "s_waitcnt vmcnt(0)"), Fault::Undefined(_)));
}

#[test]
fn a_scale_repeats_its_first_source() {
    assert!(matches!(fault("v_div_scale_f32 v2, vcc, ?, v1, v3", "v4", "v3"), Fault::Undefined(_)));
}

#[test]
fn a_scalar_load_does_not_see_vector_stores() {
    // The first wave changes the second word, and not the first.
    let body = "global_store_dword v1, v1, s[0:1]; s_waitcnt vmcnt(0); s_load_dwordx2 s[8:9], s[0:1], 0; s_waitcnt lgkmcnt(0); v_mov_b32 v2, ?";
    assert_eq!(fault(body, "s9", "s8"), Fault::StaleScalar { register: Reg::sgpr(9) });
}

#[test]
fn lds_starts_as_junk() {
    let words = run_on(
        "gfx900",
        "ds_read_b32 v2, v1; s_waitcnt lgkmcnt(0); global_store_dword v1, v2, s[0:1]",
    )
    .unwrap();
    assert!(words.iter().all(|&word| word != 0));
}

#[test]
fn a_scalar_maximum_of_equals_sets_scc() {
    let body = "s_max_u32 s8, 5, 5; s_cselect_b32 s8, 1, 0; v_mov_b32 v2, s8; global_store_dword v1, v2, s[0:1]";
    assert_eq!(run_on("gfx900", body).unwrap()[0], 1);
}
