//! Each case, compiled and run in the emulator, gives the results that its launch file expects.

use std::fs;

use egisel::Options;

use crate::support::{Folder, compile_with, sources};

fn run_folder(folder: &str) {
    for source in sources(folder) {
        let ir = fs::read_to_string(&source).unwrap();
        let launches = fs::read_to_string(source.with_extension("json")).unwrap();
        for (processor, level) in
            [("gfx900", 0), ("gfx900", 1), ("gfx900", 3), ("gfx906:xnack-", 2)]
        {
            println!("{} for {processor} at -O{level}", source.display());
            Folder::new().launch(
                &compile_with(&ir, &Options { level, ..Options::new(processor) }),
                &launches,
            );
        }
    }
}

#[test]
fn kernels_modelled_on_miscompiles_give_the_right_results() {
    run_folder("tests/cases/faults");
}

#[test]
fn kernels_modelled_on_missed_optimisations_give_the_right_results() {
    run_folder("tests/cases/missed");
}

#[test]
fn kernels_from_a_jit_and_from_hip_give_the_right_results() {
    run_folder("tests/cases/inputs");
}

#[test]
fn the_examples_give_the_right_results() {
    run_folder("examples");
}
