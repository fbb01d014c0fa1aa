//! What the middle end finds out about a whole module.

use egisel::Options;
use egisel_isa::Target;

#[test]
fn a_function_ends_the_wave_only_if_nothing_follows_any_call_of_it() {
    let ends_wave = |linkage: &str, rest: &str| {
        let ir = format!(
            "define {linkage} void @f() noinline {{ ret void }}\n\
             define amdgpu_kernel void @k() {{ call void @f()\n {rest}\n ret void }}"
        );
        let module = egisel_llvm_ir::read(ir.as_bytes()).unwrap();
        let lowering =
            Options::new("gfx900").lowering(&module, &Target::by_name("gfx900").unwrap()).unwrap();
        lowering
            .lower(module.find_function("f").unwrap(), Default::default())
            .unwrap()
            .info
            .ends_wave
    };
    assert!(ends_wave("internal", ""));
    assert!(!ends_wave("", ""));
    assert!(!ends_wave("internal", "call void @f()"));
    assert!(!ends_wave("internal", "fence seq_cst"));
}

#[test]
fn an_internal_function_is_compiled_only_if_a_call_stays_and_then_for_its_kernels_groups() {
    let ir = "define internal void @gone() alwaysinline { call void @stays()\n ret void }\n\
        define internal void @stays() noinline { ret void }\n\
        define amdgpu_kernel void @k() \"amdgpu-flat-work-group-size\"=\"1,128\" { call void @gone()\n ret void }";
    let module = egisel_llvm_ir::read(ir.as_bytes()).unwrap();
    let lowering =
        Options::new("gfx900").lowering(&module, &Target::by_name("gfx900").unwrap()).unwrap();
    let [stays, kernel] = ["stays", "k"].map(|name| module.find_function(name).unwrap());
    assert_eq!(lowering.functions(), [stays, kernel]);
    assert_eq!(lowering.lower(stays, Default::default()).unwrap().info.group_size, (1, 128));
}
