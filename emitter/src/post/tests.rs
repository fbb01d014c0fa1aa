//! Each pass alone, on assembly text. A `|` starts a block, and `-> n` is a branch's target.

use egisel_isa::{Target, asm};

use super::{Block, Line, Tag, hazards, jumps, remedies, stores, waits};

fn target() -> Target {
    Target::by_name("gfx900").unwrap()
}

fn parse(target: &Target, text: &str) -> Vec<Block> {
    let line = |text: &str| {
        let (text, tag) = match text.split_once(" -> ") {
            Some((opcode, block)) => (format!("{opcode} 0"), Tag::Branch(block.parse().unwrap())),
            None => (text.to_owned(), Tag::Plain),
        };
        Line { inst: asm::parse(target, &text).unwrap()[0], tag }
    };
    let block = |text: &str| {
        text.lines().map(str::trim).filter(|text| !text.is_empty()).map(line).collect()
    };
    text.split('|').map(block).collect()
}

fn show(target: &Target, blocks: &[Block]) -> Vec<Vec<String>> {
    let line = |line: &Line| format!("{} {:?}", line.inst.display(target), line.target());
    blocks.iter().map(|block| block.iter().map(line).collect()).collect()
}

/// The pass must put back exactly the lines that start with `+`.
#[track_caller]
fn assert_inserts(pass: impl Fn(&mut [Block]), text: &str) {
    assert_inserts_on("gfx900", |blocks, _| pass(blocks), text);
}

#[track_caller]
fn assert_inserts_on(processor: &str, pass: impl Fn(&mut [Block], &Target), text: &str) {
    let target = &Target::by_name(processor).unwrap();
    let without: Vec<&str> = text.lines().filter(|line| !line.trim().starts_with('+')).collect();
    let mut blocks = parse(target, &without.join("\n"));
    pass(&mut blocks, target);
    assert_eq!(show(target, &blocks), show(target, &parse(target, &text.replace("+ ", ""))));
}

#[test]
fn a_wait_leaves_later_operations_outstanding() {
    assert_inserts(
        |blocks| waits::insert(blocks, &target()),
        "global_load_dword v0, v[8:9], off
         global_store_dword v[8:9], v7, off
         global_store_dword v[8:9], v6, off
         + s_waitcnt vmcnt(2)
         v_mov_b32 v1, v0",
    );
}

#[test]
fn overwriting_a_result_waits_unless_the_writer_returns_later() {
    assert_inserts(
        |blocks| waits::insert(blocks, &target()),
        "global_load_dword v0, v[8:9], off
         global_load_dword v0, v[6:7], off
         + s_waitcnt vmcnt(0)
         ds_read_b32 v0, v1
         + s_waitcnt lgkmcnt(0)
         v_mov_b32 v0, 1",
    );
}

#[test]
fn scalar_and_flat_loads_return_in_any_order() {
    assert_inserts(
        |blocks| waits::insert(blocks, &target()),
        "s_load_dword s0, s[4:5], 0
         ds_write_b32 v0, v1
         + s_waitcnt lgkmcnt(0)
         s_mov_b32 s1, s0
         global_load_dword v0, v[8:9], off
         flat_store_dword v[8:9], v7
         + s_waitcnt vmcnt(0)
         v_mov_b32 v1, v0",
    );
}

#[test]
fn the_path_with_the_fewest_later_operations_decides() {
    assert_inserts(
        |blocks| waits::insert(blocks, &target()),
        "global_load_dword v0, v[8:9], off
         global_store_dword v[8:9], v7, off
         s_cbranch_scc0 -> 2
         | global_store_dword v[8:9], v6, off
         |
         + s_waitcnt vmcnt(1)
         v_mov_b32 v1, v0",
    );
}

#[test]
fn a_load_is_waited_for_round_a_back_edge() {
    assert_inserts(
        |blocks| waits::insert(blocks, &target()),
        "s_nop 0
         |
         + s_waitcnt lgkmcnt(1)
         v_add_u32 v1, v0, v1
         ds_read_b32 v0, v2
         ds_write_b32 v2, v1
         s_cbranch_scc0 -> 1
         | s_endpgm",
    );
}

#[test]
fn an_age_beyond_the_counter_still_waits() {
    let writes = "ds_write_b32 v2, v1\n".repeat(20);
    let text = format!("ds_read_b32 v0, v2\n{writes}+ s_waitcnt lgkmcnt(14)\nv_mov_b32 v1, v0");
    assert_inserts(|blocks| waits::insert(blocks, &target()), &text);
}

#[test]
fn an_export_keeps_its_sources_until_it_is_done() {
    assert_inserts(
        |blocks| waits::insert(blocks, &target()),
        "exp param0 v0, v1, v2, v3
         v_mov_b32 v4, v0
         + s_waitcnt expcnt(0)
         v_mov_b32 v1, 0",
    );
}

#[test]
fn a_store_does_not_overtake_a_scalar_load_of_writable_memory() {
    let pass = |blocks: &mut [Block]| {
        blocks[0][0].tag = Tag::ReadsWritable;
        waits::insert(blocks, &target());
    };
    assert_inserts(
        pass,
        "s_load_dword s0, s[4:5], 0
         ds_write_b32 v0, v1
         + s_waitcnt lgkmcnt(0)
         global_store_dword v[8:9], v7, off",
    );
}

#[test]
fn a_hazard_is_followed_along_a_branch() {
    assert_inserts(
        |blocks| hazards::insert(blocks, &target()),
        "v_readfirstlane_b32 s0, v0
         s_cbranch_scc0 -> 2
         | s_nop 7
         |
         + s_nop 3
         global_load_dword v1, v2, s[0:1]",
    );
}

#[test]
fn dpp_does_not_come_straight_after_a_return() {
    let pass = |blocks: &mut [Block]| {
        blocks[0][0].tag = Tag::Call;
        hazards::insert(blocks, &target());
    };
    assert_inserts(
        pass,
        "s_swappc_b64 s[30:31], s[4:5]
         + s_nop 0
         | v_mov_b32_dpp v1, v0 row_shr:1",
    );
}

#[test]
fn a_run_of_loads_is_broken_only_where_it_could_not_be_replayed() {
    let text = "global_load_dword v0, v[8:9], off
                global_load_dword v1, v[6:7], off
                + s_nop 0
                global_load_dword v8, v[6:7], off";
    assert_inserts(|blocks| hazards::insert(blocks, &target()), text);
    let without_xnack = Target::by_name("gfx900:xnack-").unwrap();
    assert_inserts(
        |blocks| hazards::insert(blocks, &without_xnack),
        &text.replace("+ s_nop 0", ""),
    );
}

#[test]
fn a_store_that_is_counted_apart_does_not_age_a_load() {
    assert_inserts_on(
        "gfx1030",
        waits::insert,
        "global_load_dword v0, v[8:9], off
         global_store_dword v[8:9], v7, off
         + s_waitcnt vmcnt(0)
         v_mov_b32 v1, v0",
    );
}

#[test]
fn a_wait_for_stores_stays_only_where_one_may_be_in_flight() {
    let target = &Target::by_name("gfx1030").unwrap();
    let (wait, store) = ("s_waitcnt_vscnt null, 0", "global_store_dword v[8:9], v7, off");
    let mut blocks =
        parse(target, &format!("{wait} \n s_cbranch_scc0 -> 2 | {store} | {wait} \n {wait}"));
    let is_wait = |line: &&mut Line| line.inst == egisel_isa::Inst::wait_for_stores();
    blocks.iter_mut().flatten().filter(is_wait).for_each(|line| line.tag = Tag::AfterStores);
    stores::settle(&mut blocks, false);
    let expected = parse(target, &format!("s_cbranch_scc0 -> 2 | {store} | {wait}"));
    assert_eq!(show(target, &blocks), show(target, &expected));
}

#[test]
fn each_race_of_gfx1010_gets_its_remedy() {
    for text in [
        "global_load_dword v0, v1, s[0:1] \n + s_waitcnt_depctr 0xffe3 \n s_mov_b32 s1, 0",
        "global_load_dword v0, v1, s[0:1] \n v_mov_b32 v2, 0 \n s_mov_b32 s1, 0",
        "ds_write_b32 v0, v1 \n + s_waitcnt_depctr 0xffe3 \n s_and_saveexec_b32 s1, vcc_lo",
        "s_load_dword s2, s[0:1], 0 \n + s_mov_b32 null, 0 \n v_readfirstlane_b32 s0, v0",
        "s_mov_b32 s0, exec_lo \n + s_waitcnt_depctr 0xfffe \n v_cmpx_eq_u32 v0, v1",
        "v_cmpx_eq_u32 v0, v1 \n + v_mov_b32 v3, v3 \n v_permlane16_b32 v2, v3, s0, s1",
        "ds_write_b32 v0, v1 \n s_branch -> 1 | \n + s_waitcnt_vscnt null, 0 \n global_load_dword v0, v1, s[0:1]",
        "buffer_gl0_inv \n s_branch -> 1 | \n + s_waitcnt_vscnt null, 0 \n ds_write_b32 v0, v1",
    ] {
        assert_inserts_on(
            "gfx1010",
            |blocks, target| remedies::insert(blocks, target, false),
            text,
        );
    }
}

#[test]
fn gfx942_waits_for_results_that_others_forward() {
    for text in [
        "v_cmp_eq_u32 vcc, v0, v1 \n + s_nop 1 \n v_cndmask_b32 v0, v1, v2, vcc",
        "v_rcp_f32 v0, v1 \n + s_nop 0 \n v_mov_b32 v1, v0",
        "v_fma_mixhi_f16 v0, v1, v2, v3 \n + s_nop 0 \n v_fma_f16 v0, v1, v2, v3",
    ] {
        assert_inserts_on("gfx942", hazards::insert, text);
        assert_inserts_on(
            "gfx90a",
            hazards::insert,
            &text.replace("+ s_nop 1", "").replace("+ s_nop 0", ""),
        );
    }
}

#[test]
fn the_rarer_entries_of_the_tables_get_their_wait_states() {
    for (processor, text) in [
        (
            "gfx900",
            "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 28, 1), 0 \n + s_nop 1 \n v_mov_b32 v0, v1",
        ),
        ("gfx900", "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 4), 0 \n v_mov_b32 v0, v1"),
        (
            "gfx908",
            "v_mov_b32 v0, 1 \n v_accvgpr_read_b32 v1, a0 \n + s_nop 0 \n ds_write_b32 v2, v0",
        ),
        (
            "gfx900:xnack-",
            "global_store_dwordx4 v[8:9], v[0:3], off \n + s_nop 0 \n ds_read_b32 v0, v4",
        ),
    ] {
        assert_inserts_on(processor, hazards::insert, text);
    }
    for text in [
        "global_atomic_add v[0:1], v2, off \n + s_waitcnt 0xff7f \n s_denorm_mode 15",
        "s_mov_b32 s0, exec_lo \n v_readfirstlane_b32 s1, v0 \n + s_waitcnt_depctr 0xfffe \n v_cmpx_eq_u32 v0, v1",
    ] {
        assert_inserts_on(
            "gfx1010",
            |blocks, target| remedies::insert(blocks, target, false),
            text,
        );
    }
}

#[test]
fn an_export_keeps_exec_until_it_is_done() {
    assert_inserts(
        |blocks| waits::insert(blocks, &target()),
        "exp param0 v0, v1, v2, v3
         + s_waitcnt expcnt(0)
         s_mov_b64 exec, s[0:1]",
    );
}

#[track_caller]
fn assert_simplifies(before: &str, after: &str) {
    let target = &target();
    let mut blocks = parse(target, before);
    jumps::simplify(&mut blocks);
    assert_eq!(show(target, &blocks), show(target, &parse(target, after)));
}

#[test]
fn a_branch_over_a_jump_becomes_its_opposite() {
    assert_simplifies(
        "s_nop 0 \n s_branch -> 1 | s_nop 1 \n s_cbranch_execz -> 3 \n s_branch -> 2 | s_branch -> 1 | | s_endpgm",
        "s_nop 0 | s_nop 1 \n s_cbranch_execnz -> 1 \n s_endpgm",
    );
}

#[test]
fn a_jump_to_the_end_of_the_program_ends_it() {
    assert_simplifies(
        "s_cbranch_scc0 -> 2 | s_nop 1 \n s_branch -> 3 | s_nop 2 | s_endpgm",
        "s_cbranch_scc0 -> 1 \n s_nop 1 \n s_endpgm | s_nop 2 \n s_endpgm",
    );
}

#[test]
fn an_empty_endless_loop_stays() {
    assert_simplifies("s_nop 0 | s_branch -> 2 | s_branch -> 1", "s_nop 0 | s_branch -> 1");
}
