//! llc's code for programs that synchronise, with one wait, invalidation or cache bit taken out.

mod common;

use egisel_emulator::{CodeObject, Fault};

/// Runs llc's code for `body`, with `from` made `to`. `%p` points to 256 words, of which the first is 1.
fn run(
    processor: &str,
    body: &str,
    keys: &str,
    (from, to): (&str, &str),
) -> Result<Vec<u32>, Fault> {
    let ir = format!(
        "target triple = \"amdgcn-amd-amdhsa\"
         define amdgpu_kernel void @k(ptr addrspace(1) %p) {{
         entry:
           %id = call i32 @llvm.amdgcn.workitem.id.x()
           %group = call i32 @llvm.amdgcn.workgroup.id.x()
           %own = getelementptr i32, ptr addrspace(1) %p, i32 %id
           {body}
           ret void
         }}"
    );
    let cpu = format!("-mcpu={processor}");
    let listing = String::from_utf8(common::tool("llc-22", &[&cpu], ir.as_bytes())).unwrap();
    assert!(listing.contains(from), "no `{from}` in {listing}");
    let flags = ["-triple=amdgcn-amd-amdhsa", &cpu, "-filetype=obj"];
    let object =
        CodeObject::load(&common::tool("llvm-mc-22", &flags, listing.replace(from, to).as_bytes()))
            .unwrap();
    let launch = format!(
        r#"{{"kernel": "k", {keys}, "args": [{{"buffer": "u32", "len": 256, "data": [1]}}]}}"#
    );
    common::launch(&object, &launch)
        .map(|mut buffers| buffers.remove(0))
        .map_err(|error| error.fault)
}

const UNCHANGED: (&str, &str) = ("", "");
const TWO_GROUPS: &str = r#""grid": [2], "workgroup": [1]"#;
const ONE_GROUP: &str = r#""grid": [128], "workgroup": [128]"#;

/// The first group stores 7 and raises a flag. The second waits for that, and copies the 7.
const MESSAGE: &str = "
    %flag = getelementptr i32, ptr addrspace(1) %p, i32 64
    %first = icmp eq i32 %group, 0
    br i1 %first, label %send, label %wait
  send:
    store i32 7, ptr addrspace(1) %own
    store atomic i32 1, ptr addrspace(1) %flag syncscope(\"agent\") release, align 4
    br label %end
  wait:
    %seen = load atomic i32, ptr addrspace(1) %flag syncscope(\"agent\") acquire, align 4
    %clear = icmp eq i32 %seen, 0
    br i1 %clear, label %wait, label %receive
  receive:
    %value = load i32, ptr addrspace(1) %own
    %copy = getelementptr i32, ptr addrspace(1) %own, i32 128
    store i32 %value, ptr addrspace(1) %copy
    br label %end
  end:";

/// Each work-item copies what one in another wave has stored.
const EXCHANGE: &str = "
    store i32 %id, ptr addrspace(1) %own
    fence syncscope(\"workgroup\") release
    call void @llvm.amdgcn.s.barrier()
    fence syncscope(\"workgroup\") acquire
    %other = xor i32 %id, 64
    %from = getelementptr i32, ptr addrspace(1) %p, i32 %other
    %value = load i32, ptr addrspace(1) %from
    %copy = getelementptr i32, ptr addrspace(1) %own, i32 128
    store i32 %value, ptr addrspace(1) %copy";

#[test]
fn a_message_between_groups_needs_each_invalidation() {
    for (processor, invalidation) in [
        ("gfx900", "buffer_wbinvl1_vol"),
        ("gfx942", "buffer_inv sc1"),
        ("gfx1030", "buffer_gl0_inv"),
        ("gfx1030", "buffer_gl1_inv"),
    ] {
        assert_eq!(run(processor, MESSAGE, TWO_GROUPS, UNCHANGED).unwrap()[128], 7);
        let outcome = run(processor, MESSAGE, TWO_GROUPS, (invalidation, ""));
        assert!(matches!(outcome, Err(Fault::StaleCache { .. })), "{invalidation}: {outcome:?}");
    }
}

#[test]
fn a_store_must_be_complete_before_its_signal() {
    for (body, keys) in [(MESSAGE, TWO_GROUPS), (EXCHANGE, ONE_GROUP)] {
        let outcome = run("gfx1030", body, keys, ("s_waitcnt_vscnt null, 0x0", ""));
        assert!(matches!(outcome, Err(Fault::UnsettledStore { .. })), "{outcome:?}");
    }
}

#[test]
fn waves_of_a_group_share_a_cache_only_on_one_compute_unit() {
    assert_eq!(run("gfx900", EXCHANGE, ONE_GROUP, UNCHANGED).unwrap()[129], 65);
    assert_eq!(run("gfx1030", EXCHANGE, ONE_GROUP, UNCHANGED).unwrap()[129], 65);
    assert!(matches!(
        run("gfx1030", EXCHANGE, ONE_GROUP, ("buffer_gl0_inv", "")),
        Err(Fault::StaleCache { .. })
    ));
}

#[test]
fn a_flag_is_seen_only_past_the_caches() {
    for (processor, bit) in
        [("gfx900", " glc"), ("gfx942", " sc1\n\ts_waitcnt"), ("gfx1030", " dlc")]
    {
        let without = &bit[4..];
        assert!(
            matches!(run(processor, MESSAGE, TWO_GROUPS, (bit, without)), Err(Fault::StepLimit(_))),
            "{processor}"
        );
    }
}

#[test]
fn the_bus_carries_few_atomics() {
    let update = |operation: &str| {
        format!(
            "%old = atomicrmw {operation} ptr addrspace(1) %own, i32 2 syncscope(\"agent\") monotonic, !amdgpu.no.fine.grained.memory !{{}}"
        )
    };
    let remote = r#""grid": [1], "workgroup": [1], "fine_grained": true"#;
    assert_eq!(run("gfx900", &update("or"), ONE_GROUP, UNCHANGED).unwrap()[0], 3);
    assert_eq!(run("gfx900", &update("add"), remote, UNCHANGED).unwrap()[0], 3);
    assert_eq!(run("gfx942", &update("or"), remote, UNCHANGED).unwrap()[0], 3);
    assert!(matches!(run("gfx900", &update("or"), remote, UNCHANGED), Err(Fault::Undefined(_))));
}

#[test]
fn a_flat_access_to_private_memory_is_narrow_on_gfx803() {
    let body = "%slot = alloca i64, addrspace(5)
        store volatile i64 0, ptr addrspace(5) %slot
        %flat = addrspacecast ptr addrspace(5) %slot to ptr
        %hidden = call ptr asm \"\", \"={v[0:1]},0\"(ptr %flat)
        store volatile i32 0, ptr %hidden";
    let wide = ("flat_store_dword v[0:1],", "flat_store_dwordx2 v[0:1], v[0:1] ;");
    run("gfx803", body, ONE_GROUP, UNCHANGED).unwrap();
    run("gfx900", body, ONE_GROUP, wide).unwrap();
    assert!(matches!(run("gfx803", body, ONE_GROUP, wide), Err(Fault::Undefined(_))));
    assert!(matches!(
        run("gfx900", body, ONE_GROUP, (wide.0, "flat_atomic_add_x2 v[0:1], v[0:1] ;")),
        Err(Fault::Undefined(_))
    ));
}

#[test]
fn an_inexact_launch_errs_by_less_than_an_ulp() {
    let body = "%x = uitofp i32 %id to float\n%y = call float @llvm.amdgcn.rcp.f32(float %x)\nstore float %y, ptr addrspace(1) %own";
    let inexact =
        run("gfx900", body, &format!(r#"{ONE_GROUP}, "inexact": true"#), UNCHANGED).unwrap();
    let errors: Vec<u32> =
        (1..128).map(|i| inexact[i].abs_diff((1.0 / i as f32).to_bits())).collect();
    assert!(
        errors.iter().all(|&ulps| ulps <= 1) && errors.iter().sum::<u32>() > 32 && errors[63] == 0
    );
}
