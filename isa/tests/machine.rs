//! Targets, occupancy, legality and the assembly reader.

use egisel_isa::asm::{parse, substitute};
use egisel_isa::{
    Feature, Illegal, Modifiers, Operand, Source, Target, TargetError, Usage, fit, op,
};

fn target(id: &str) -> Target {
    Target::by_name(id).unwrap()
}

#[test]
fn a_target_id_sets_the_elf_flags() {
    for (id, flags) in [("gfx900", 0x12c), ("gfx906", 0x52f), ("gfx906:sramecc-:xnack+", 0xb2f)] {
        assert_eq!((target(id).id().as_str(), target(id).elf_flags()), (id, flags));
        assert_eq!(Target::from_elf_flags(flags), Some(target(id)));
    }
}

#[test]
fn wrong_processors_and_features_are_told_apart() {
    assert!(matches!(Target::by_name("gfx9000"), Err(TargetError::UnknownProcessor(_))));
    for name in ["gfx700", "gfx1250"] {
        assert!(matches!(Target::by_name(name), Err(TargetError::UnsupportedProcessor(_))));
    }
    assert!(matches!(Target::by_name("gfx900:sramecc+"), Err(TargetError::Fixed { .. })));
    assert!(matches!(target("gfx900").apply_attributes("xnack"), Err(TargetError::NoSign(_))));
    assert!(matches!(
        target("gfx900").apply_attributes("+fast"),
        Err(TargetError::UnknownFeature(_))
    ));
}

#[test]
fn only_the_low_word_of_a_pair_reads_an_inline_constant() {
    let gfx90a = target("gfx90a");
    assert!(parse(&gfx90a, "v_pk_add_f32 v[0:1], v[2:3], 1.0 op_sel_hi:[1,0]").is_ok());
    assert!(parse(&gfx90a, "v_pk_add_f32 v[0:1], v[2:3], 1.0").is_err());
}

#[test]
fn rdna_trades_registers_for_waves_in_each_size() {
    let waves =
        |id, vgprs| target(id).occupancy(Usage { sgprs: 106, vgprs, lds: 0, group_size: 256 });
    assert_eq!([48, 64, 96, 128, 256].map(|vgprs| waves("gfx1010", vgprs)), [20, 16, 10, 8, 4]);
    assert_eq!([64, 80, 96, 128, 256].map(|vgprs| waves("gfx1030", vgprs)), [16, 12, 10, 8, 4]);
    assert_eq!([32, 64, 256].map(|vgprs| waves("gfx1030:wavefrontsize64+", vgprs)), [16, 8, 2]);
}

#[test]
fn a_trap_handler_costs_sixteen_sgprs() {
    let mut gfx900 = target("gfx900");
    let counts = [64, 65, 80, 81, 96, 97, 108];
    assert_eq!(counts.map(|sgprs| gfx900.waves_with_sgprs(sgprs)), [10, 8, 8, 7, 7, 6, 6]);
    gfx900.set_feature(Feature::TrapHandler, false).unwrap();
    assert_eq!(counts.map(|sgprs| gfx900.waves_with_sgprs(sgprs)), [10, 10, 10, 8, 8, 7, 7]);
}

#[test]
fn a_budget_is_the_most_that_keeps_its_waves() {
    let gfx900 = target("gfx900");
    let vgprs: Vec<_> = (1..=10).map(|waves| gfx900.budget(waves, 4).vgprs).collect();
    assert_eq!(vgprs, [256, 128, 84, 64, 48, 40, 36, 32, 28, 24]);
    for waves in 1..=10 {
        let budget = gfx900.budget(waves, 4);
        assert_eq!(
            gfx900.occupancy(Usage {
                sgprs: budget.sgprs + 4,
                vgprs: budget.vgprs,
                lds: 0,
                group_size: 256
            }),
            waves
        );
        assert!(budget.sgprs == 102 || gfx900.waves_with_sgprs(budget.sgprs + 5) < waves);
    }
}

#[test]
fn only_whole_groups_fit() {
    let gfx900 = target("gfx900");
    assert_eq!(
        [0, 16384, 16385, 65536].map(|lds| gfx900.waves_with_groups(lds, 256)),
        [10, 4, 3, 1]
    );
    assert_eq!([64, 128, 1024].map(|size| gfx900.waves_with_groups(0, size)), [10, 8, 8]);
}

#[test]
fn the_constant_bus_carries_one_value() {
    use Source::{Const, Sgpr, Vgpr};
    let bytes = |opcode, sources: &[Source]| {
        fit(&target("gfx900"), opcode, sources, &Modifiers::NONE).map(|fit| fit.bytes)
    };
    assert_eq!(bytes(op::V_FMA_F32, &[Sgpr(1), Sgpr(1), Const(0x3f80_0000)]), Ok(8));
    assert_eq!(bytes(op::V_FMA_F32, &[Sgpr(1), Sgpr(2), Vgpr]), Err(Illegal::ConstantBus));
    assert_eq!(bytes(op::V_CNDMASK_B32, &[Const(65), Vgpr, Sgpr(1)]), Err(Illegal::ConstantBus));
    assert_eq!(bytes(op::V_ADD_U32, &[Vgpr, Const(65)]), Err(Illegal::Literal));
    assert_eq!(bytes(op::S_ADD_U32, &[Const(65), Const(65)]), Ok(8));
    assert_eq!(bytes(op::S_ADD_U32, &[Const(65), Const(66)]), Err(Illegal::Literal));
    assert_eq!(bytes(op::S_MOV_B64, &[Const(-17i64 as u64)]), Err(Illegal::Literal));
}

#[test]
fn a_literal_ties_a_comparison_to_vcc() {
    let needs = |first| {
        fit(&target("gfx900"), op::V_CMP_LT_U32, &[first, Source::Vgpr], &Modifiers::NONE).unwrap()
    };
    assert!(needs(Source::Const(65)).needs_vcc);
    assert!(!needs(Source::Const(64)).needs_vcc && needs(Source::Const(64)).prefers_vcc);
}

#[test]
fn shortening_keeps_the_value() {
    let gfx900 = target("gfx900");
    for (long, short) in [
        ("v_sub_f32 v0, v1, s2", "v_subrev_f32_e32 v0, s2, v1"),
        ("v_cmp_lt_i32 vcc, v1, 4", "v_cmp_gt_i32_e32 vcc, 4, v1"),
        ("v_mad_f32 v0, v1, s2, v0", "v_mac_f32_e32 v0, s2, v1"),
        ("v_mad_f32 v0, v1, v2, -v0", "v_mad_f32 v0, v1, v2, -v0"),
        ("s_mov_b32 s0, -100", "s_movk_i32 s0, 0xff9c"),
        ("s_mov_b32 s0, 0x8000", "s_mov_b32 s0, 0x8000"),
        ("s_add_i32 s0, 100, s0", "s_addk_i32 s0, 0x64"),
        ("s_add_i32 s0, s1, 100", "s_add_i32 s0, s1, 0x64"),
        ("s_cmp_lt_u32 0x8000, s0", "s_cmpk_gt_u32 s0, 0x8000"),
        ("s_cmp_lt_u32 s0, -100", "s_cmp_lt_u32 s0, 0xffffff9c"),
    ] {
        assert_eq!(
            parse(&gfx900, long).unwrap()[0].shortened(&gfx900).display(&gfx900).to_string(),
            short
        );
    }
}

#[test]
fn assembly_takes_operands_comments_and_any_line_ending() {
    let gfx900 = target("gfx900");
    let text = substitute(
        "; first\r\n\tv_lshlrev_b64 $0, ${1}, 1 // $$\r\ns_nop 0",
        &[Operand::vgpr(2, 2), Operand::Const(44)],
    );
    let lines: Vec<_> = parse(&gfx900, &text.unwrap())
        .unwrap()
        .iter()
        .map(|i| i.display(&gfx900).to_string())
        .collect();
    assert_eq!(lines, ["v_lshlrev_b64 v[2:3], 44, 1", "s_nop 0"]);
    assert_eq!(substitute("s_nop $1", &[]).unwrap_err().offset, 6);
}

#[test]
fn assembly_errors_point_at_their_place() {
    for (text, offset, message) in [
        ("s_nop 0\n  v_frob v0", 10, "unknown instruction `v_frob`"),
        ("v_mov_b32 v0, v256", 14, "there is no such register"),
        ("v_xnor_b32 v0, v0, v0", 0, "gfx900 has no `v_xnor_b32`"),
        ("ds_read_b32 v0, v1 offset:65536", 26, "expected 0 to 65535"),
        ("v_add_f32 v0, s1, s2", 0, "`v_add_f32`: it reads too many scalar registers and literals"),
    ] {
        let error = parse(&target("gfx900"), text).unwrap_err();
        assert_eq!((error.offset, error.message.as_str()), (offset, message));
    }
}
