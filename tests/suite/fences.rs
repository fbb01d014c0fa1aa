//! The memory model: each property that `cases/topics/fences.ll` states.

use egisel::Options;

use crate::support::{Code, compile, compile_with, only, read};

const VM: &str = "vmcnt(0)";
const LGKM: &str = "lgkmcnt(0)";
const INVALIDATE: &str = "buffer_wbinvl1_vol";

fn code(name: &str) -> Code {
    Code::of(&compile(&only(&read("tests/cases/topics/fences.ll"), name)), name)
}

/// What a fence became: the lines between the two stores before it and the load after it.
fn fence(name: &str) -> Code {
    let code = code(name);
    let last_store =
        code.0.iter().rposition(|line| line.contains("global_store") || line.contains("ds_write"));
    let load = code.0.iter().position(|line| line.contains("global_load"));
    Code(code.0[last_store.unwrap() + 1..load.unwrap()].to_vec())
}

#[test]
fn each_fence_waits_and_invalidates_as_its_scope_needs() {
    for (name, expected) in [
        ("fence_singlethread", [0, 0, 0]),
        ("fence_wavefront", [0, 0, 0]),
        ("fence_workgroup", [0, 1, 0]),
        ("fence_workgroup_one_as", [0, 0, 0]),
        ("fence_agent_release", [1, 1, 0]),
        ("fence_agent_acquire", [1, 1, 1]),
        ("fence_agent_one_as", [1, 0, 1]),
        ("fence_system", [1, 1, 1]),
    ] {
        let fence = fence(name);
        assert_eq!(
            [VM, LGKM, INVALIDATE].map(|text| fence.count(text)),
            expected,
            "{name}: {fence:?}"
        );
        if expected[2] == 1 {
            fence.assert_order(&[VM, INVALIDATE]);
        }
    }
}

#[test]
fn a_release_store_follows_the_completion_of_earlier_stores() {
    assert_eq!(code("publish").between("global_store", "global_store").count(VM), 1);
}

#[test]
fn a_release_with_nothing_pending_adds_no_wait() {
    assert_eq!(
        code("release_after_writeback").between("s_waitcnt", "global_store").count("s_waitcnt"),
        0
    );
}

#[test]
fn an_acquire_load_stays_in_its_loop_and_invalidates() {
    let code = code("consume");
    code.assert_order(&[".LBB", "glc", VM, INVALIDATE, "s_cbranch", "global_load"]);
}

#[test]
fn a_monotonic_load_bypasses_the_cache_and_is_never_scalar() {
    let code = code("load_monotonic_uniform");
    assert_eq!(
        ["glc", "global_load", "s_load", INVALIDATE].map(|text| code.count(text)),
        [1, 1, 0, 0]
    );
}

#[test]
fn an_atomic_with_an_unused_result_returns_nothing() {
    let code = code("rmw_acq_rel_unused");
    code.assert_order(&["global_store", VM, "global_atomic", VM, INVALIDATE]);
    assert_eq!(code.count("glc"), 0);
}

#[test]
fn a_swap_honours_its_failure_ordering() {
    code("cmpxchg_failure_acquire").assert_order(&["global_atomic_cmpswap", VM, INVALIDATE]);
}

#[test]
fn a_flat_acquire_drains_both_counters() {
    let waits = code("flat_acquire").between("flat_load", INVALIDATE);
    assert_eq!([VM, LGKM].map(|text| waits.count(text)), [1, 1]);
}

#[test]
fn an_lds_atomic_is_no_wider_than_the_group() {
    let after = code("lds_rmw_system").between("ds_", "s_setpc");
    assert_eq!(["vmcnt", INVALIDATE].map(|text| after.count(text)), [0, 0]);
}

#[test]
fn a_barrier_separates_a_completed_write_from_a_read() {
    code("reverse_through_lds").assert_order(&["ds_write", LGKM, "s_barrier", "ds_read"]);
}

#[test]
fn a_fence_does_not_depend_on_the_layout_the_triple_or_the_level() {
    for level in [0, 3] {
        let options = Options { level, ..Options::new("gfx900") };
        let program = compile_with(&read("tests/cases/topics/fence-old-layout.ll"), &options);
        Code::of(&program, "hand_over").assert_order(&[
            "global_store",
            VM,
            INVALIDATE,
            "global_load",
        ]);
    }
}

#[test]
fn volatile_and_nontemporal_accesses_get_their_cache_bits() {
    let program = compile(
        "define void @f(ptr addrspace(1) %p, ptr addrspace(1) %q) {
           %a = load volatile i32, ptr addrspace(1) %p
           %b = load volatile i16, ptr addrspace(1) %q
           store i32 %a, ptr addrspace(1) %q, !nontemporal !0
           ret void
         }
         !0 = !{i32 1}",
    );
    Code::of(&program, "f").assert_order(&[
        "global_load_dword",
        "glc",
        VM,
        "global_load_ushort",
        "glc",
        VM,
        "glc slc",
    ]);
}
