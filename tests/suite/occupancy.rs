//! Waves per SIMD, and traps: each property that `cases/topics/occupancy.ll` states.

use egisel::{Figures, Options, Program};

use crate::support::{Code, Folder, compile_with, only, read};

fn program(name: &str, trap_handler: bool) -> Program {
    let features = if trap_handler { "" } else { "-trap-handler" }.to_owned();
    let ir = only(&read("tests/cases/topics/occupancy.ll"), name);
    compile_with(&ir, &Options { features, ..Options::new("gfx900") })
}

fn figures(name: &str, trap_handler: bool) -> Figures {
    let program = program(name, trap_handler);
    let figures = program.statistics().remove(0);
    assert!(program.listing().contains(&format!("; Occupancy: {}\n", figures.waves)));
    figures
}

#[test]
fn a_trap_handler_takes_sixteen_sgprs_from_each_wave() {
    for (sgprs, waves) in
        [(64, [10, 10]), (65, [8, 10]), (80, [8, 10]), (81, [7, 8]), (106, [6, 7])]
    {
        let both = [true, false].map(|handler| figures(&format!("sgpr_{sgprs}"), handler));
        assert_eq!(
            both.map(|figures| (figures.sgprs, figures.waves)),
            waves.map(|waves| (sgprs, waves))
        );
    }
}

#[test]
fn vgprs_are_allocated_in_fours() {
    for (name, waves, field) in [("vgpr_24", 10, 5), ("vgpr_25", 9, 6)] {
        assert_eq!(figures(name, true).waves, waves);
        let folder = Folder::new();
        folder
            .write("k.o", program(name, true).object())
            .run("llvm-objcopy-22 --dump-section=.rodata=kd k.o");
        assert_eq!(folder.read("kd")[48] & 63, field);
    }
}

#[test]
fn lds_is_allocated_in_granules() {
    assert_eq!(figures("lds_granule", true).waves, 9);
}

#[test]
fn a_demand_for_ten_waves_spills_only_with_a_trap_handler() {
    for (handler, most) in [(true, 64), (false, 80)] {
        let figures = figures("budget_ten_waves", handler);
        assert!(figures.sgprs <= most && figures.waves == 10, "{figures:?}");
        let code = Code::of(&program("budget_ten_waves", handler), "budget_ten_waves");
        assert_eq!(code.count("v_writelane") > 0, handler);
    }
}

#[test]
fn a_trap_that_no_lane_reaches_is_skipped() {
    let launches = r#"[{"name": "none", "kernel": "trap_divergent", "grid": [256,1,1], "workgroup": [256,1,1],
                        "args": [{"buffer": "i32", "len": 1}, {"value": "i32", "data": [256]}]}]"#;
    let program = program("trap_divergent", true);
    Code::of(&program, "trap_divergent").assert_order(&["s_cbranch", "s_trap 2"]);
    Folder::new().launch(&program, launches);
}
