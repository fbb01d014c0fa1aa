//! Tangled control flow under register pressure, compared with the interpreter.

use egisel::Options;
use egisel_difftest::fuzz::{Case, Outcome};
use egisel_isa::Target;

use crate::support::{FAMILIES, Folder, compile_with};

#[test]
fn tangled_control_flow_gives_each_lane_its_own_result() {
    let agrees = |&seed: &u64| {
        let (processor, level) = (FAMILIES[seed as usize % 8], if seed % 5 == 0 { 0 } else { 3 });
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

#[test]
fn a_phi_that_is_undefined_on_one_edge_needs_no_register_there() {
    let ir = "define amdgpu_kernel void @k(i32 %a) {
        entry:
          %negative = icmp slt i32 %a, 0
          br i1 %negative, label %second, label %first
        first:
          %p = phi i1 [ false, %entry ], [ %q, %second ]
          br label %second
        second:
          %q = phi i1 [ %p, %first ], [ false, %entry ]
          br i1 %q, label %first, label %done
        done:
          ret void
        }";
    let program = compile_with(ir, &Options { check_passes: true, ..Options::new("gfx900") });
    let launches = r#"[{"name": "ends", "kernel": "k", "grid": [1,1,1], "workgroup": [1,1,1],
                        "args": [{"value": "i32", "data": [-1]}]}]"#;
    Folder::new().launch(&program, launches);
}
