//! Each case, compiled and run in the emulator, gives the results that its launch file expects.

use std::fs;

use egisel::Options;

use crate::support::{FAMILIES, Folder, compile_with, for_any_wave, sources};

fn run_folder(folder: &str) {
    for source in sources(folder) {
        let ir = for_any_wave(&fs::read_to_string(&source).unwrap());
        let launches = fs::read_to_string(source.with_extension("json")).unwrap();
        // This case expects ballots of 64 lanes.
        let suits = |id: &&str| {
            !source.ends_with("ballot-not-pure.ll")
                || !matches!(*id, "gfx1010" | "gfx1030" | "gfx1100" | "gfx1201")
        };
        let families = FAMILIES.into_iter().filter(suits).map(|processor| (processor, 3));
        for (processor, level) in
            families.chain([("gfx900", 0), ("gfx900", 1), ("gfx906:xnack-", 2)])
        {
            println!("{} for {processor} at -O{level}", source.display());
            Folder::new().launch(
                &compile_with(
                    &ir,
                    &Options { level, check_passes: true, ..Options::new(processor) },
                ),
                &launches,
            );
        }
    }
}

#[test]
fn kernels_modelled_on_miscompiles_give_the_right_results() {
    run_folder("tests/cases/faults");
    run_folder("tests/cases/lowering");
}

#[test]
fn kernels_modelled_on_missed_optimisations_give_the_right_results() {
    run_folder("tests/filetests/select/idioms");
}

#[test]
fn kernels_from_a_jit_and_from_hip_give_the_right_results() {
    run_folder("tests/cases/inputs");
    run_folder("tests/cases/accepted");
}

#[test]
fn the_examples_give_the_right_results() {
    run_folder("examples");
}
