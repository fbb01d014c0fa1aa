//! The pixel shaders of `wqm.ll`, run on quads that are partly live.

use crate::images::{SAMPLER, image, results};
use crate::support::{only, read};

/// Four quads, each a level of detail apart, with pixels on both sides of the shaders' tests.
fn launch(name: &str, log: &str, live: u16) -> String {
    let pixel = |lane: u32| {
        let (quad, step) = ((lane / 4) as f32, (1 << (lane / 4)) as f32 / 8.0);
        [quad / 8.0 + step * (lane & 1) as f32, quad / 4.0 + step * (lane >> 1 & 1) as f32]
    };
    format!(
        r#"{{"name": "l", "kernel": "{name}", "grid": [16], "workgroup": [16],
            "shader": {{"live": {live}, "attributes": [[-0.0625, 1, 0], [0.125, 0.25, 1]]}},
            "args": [{log}{}, {SAMPLER}, {{"value": "u32", "data": [0]}},
                     {{"buffer": "f32", "data": {:?}, "as": "lanes"}},
                     {{"buffer": "u32", "len": 64, "as": {{"export": "mrt0"}}}}]}}"#,
        image("2d"),
        (0..16).flat_map(pixel).collect::<Vec<_>>()
    )
}

fn run(name: &str, log: &str, masks: &[u16]) -> [String; 3] {
    let launches: Vec<_> = masks.iter().map(|&live| launch(name, log, live)).collect();
    results(&only(&read("tests/filetests/finish/exec-masks/wqm.ll"), name), &launches)
}

#[test]
fn live_pixels_export_what_they_do_in_llcs_code() {
    for name in [
        "textured",
        "explicit_lod",
        "dependent_sample",
        "alpha_test",
        "demote_then_sample",
        "kill_in_branch",
        "derivative_x",
    ] {
        let [theirs, unoptimised, optimised] = run(name, "", &[0xffff, 0x8421, 0x0e50, 0x0001]);
        assert!(unoptimised == theirs && optimised == theirs, "{name}");
    }
}

/// llc lets helper pixels make the global store, so only its buffer store is an oracle.
#[test]
fn helper_pixels_store_nothing() {
    let masks = [0x0010, 0x0200];
    let [theirs, unoptimised, optimised] = run(
        "buffer_store_between_samples",
        r#"{"buffer": "u32", "len": 1, "as": {"records": {}}},"#,
        &masks,
    );
    assert!(unoptimised == theirs && optimised == theirs);

    let logged = |json: &str| {
        json.split("\"args\"")
            .skip(1)
            .map(|run| run.split(']').next().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    let [with_helpers, ours @ ..] =
        run("global_store_between_samples", r#"{"buffer": "u32", "len": 1},"#, &masks);
    assert_ne!(logged(&with_helpers), logged(&theirs));
    ours.iter().for_each(|json| assert_eq!(logged(json), logged(&theirs)));
}
