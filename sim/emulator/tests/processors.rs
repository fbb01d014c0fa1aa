//! The faults that only some processors have, each beside the nearest code that is free of it.

mod common;

use egisel_emulator::{CodeObject, Error, Fault};
use egisel_isa::Reg;

/// Runs `body` in a kernel that has 64 bytes of LDS, and its buffer's address in `s[20:21]`.
fn run(processor: &str, body: &str) -> Result<Vec<Vec<u32>>, Error> {
    let ir = format!(
        r#"@lds = addrspace(3) global [16 x i32] poison
        define amdgpu_kernel void @k(ptr addrspace(1) %p) {{
          call void asm sideeffect "v_mov_b32 v1, 0\0A{}", "{{s[20:21]}},v,~{{v7}},~{{s23}},~{{vcc}}"(ptr addrspace(1) %p, ptr addrspace(3) @lds)
          ret void
        }}"#,
        body.replace(';', r"\0A")
    );
    let flags = ["-mtriple=amdgcn-amd-amdhsa", &format!("-mcpu={processor}"), "-filetype=obj"];
    let object = CodeObject::load(&common::tool("llc-22", &flags, ir.as_bytes())).unwrap();
    let launch =
        r#"{"kernel": "k", "grid": [1], "workgroup": [1], "args": [{"buffer": "u32", "len": 4}]}"#;
    common::launch(&object, launch)
}

/// The fault of `body` with `wrong` for its `?`. With `right` there, it must have none.
fn fault(processor: &str, body: &str, wrong: &str, right: &str) -> Fault {
    run(processor, &body.replace('?', right)).unwrap();
    run(processor, &body.replace('?', wrong)).unwrap_err().fault
}

#[test]
fn gfx803_limits_lds_by_m0() {
    let found = fault("gfx803", "s_mov_b32 m0, ?; ds_write_b32 v1, v1 offset:8", "4", "-1");
    assert!(found.to_string().contains("m0"), "{found}");
}

#[test]
fn gfx1010_has_races_that_gfx1030_has_not() {
    let skip = |count| format!("s_branch {count}{}", "; s_nop 0".repeat(count));
    for (body, wrong, right) in [
        ("global_store_dword v1, v1, s[20:21]; ?; s_mov_b32 s20, 0", "s_nop 7", "v_mov_b32 v2, 0"),
        (
            "ds_write_b32 v1, v1; s_branch 0; ?; global_store_dword v1, v1, s[20:21]",
            "",
            "s_waitcnt_vscnt null, 0",
        ),
        ("?", &skip(63), &skip(64)),
    ] {
        assert!(matches!(fault("gfx1010", body, wrong, right), Fault::Unresolved(_)), "{body}");
        run("gfx1030", &body.replace('?', wrong)).unwrap();
    }
}

#[test]
fn gfx1010_needs_wide_lds_accesses_aligned() {
    let found = fault("gfx1010", "ds_write_b64 v1, v[1:2] offset:?", "4", "8");
    assert!(found.to_string().contains("aligned"), "{found}");
}

#[test]
fn a_flat_offset_is_lost_on_gfx1010() {
    let body = "v_mov_b32 v2, s20; v_mov_b32 v3, s21; v_mov_b32 v1, 7; flat_store_dword v[2:3], v1 offset:8";
    assert_eq!(run("gfx1010", body).unwrap()[0], [7, 0, 0, 0]);
    assert_eq!(run("gfx1030", body).unwrap()[0], [0, 0, 7, 0]);
}

#[test]
fn stores_do_not_count_among_loads_on_rdna() {
    let body = "global_load_dword v2, v1, s[20:21]; global_store_dword v1, v1, s[20:21]; s_waitcnt vmcnt(?); v_mov_b32 v3, v2";
    let missing = Fault::MissingWait { register: Reg::vgpr(2), counter: "vmcnt" };
    assert_eq!(fault("gfx1030", body, "1", "0"), missing);
    run("gfx900", &body.replace('?', "1")).unwrap();
}
