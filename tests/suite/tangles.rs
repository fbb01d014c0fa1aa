//! Tangled control flow under register pressure, compared with the interpreter.

use egisel::Options;
use egisel_difftest::fuzz::{Case, Outcome};
use egisel_isa::Target;

use crate::support::FAMILIES;

#[test]
fn tangled_control_flow_gives_each_lane_its_own_result() {
    let agrees = |&seed: &u64| {
        let (processor, level) =
            (FAMILIES[seed as usize % FAMILIES.len()], if seed % 5 == 0 { 0 } else { 3 });
        let options = Options { level, check_passes: true, ..Options::new(processor) };
        let case = Case::tangled(seed, &Target::by_name(processor).unwrap(), options.rules.set());
        let compile = |module: &_| {
            egisel::compile_module(module, &options).and_then(|program| program.code_object())
        };
        match case.test(&|module| compile(module).map_err(|error| error.to_string())) {
            Outcome::Failed(finding) => {
                panic!("seed {seed}: {}\n{}", finding.reason, finding.source)
            }
            outcome => matches!(outcome, Outcome::Agree),
        }
    };
    assert!((0..120).filter(agrees).count() > 110);
}
