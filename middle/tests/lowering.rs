//! The shape of what lowering gives. That it computes the right values is tested with the whole
//! compiler.

use egisel_isa::Target;
use egisel_middle::Lowering;

const LANE: &str = "%lane = call i32 @llvm.amdgcn.workitem.id.x()";

/// The flat form of the module's first function as text, or the error.
fn try_lower(ir: &str) -> Result<String, String> {
    let module = egisel_llvm_ir::read(ir.replace(';', "\n").as_bytes()).unwrap();
    let plan =
        Lowering::new(&module, &Target::by_name("gfx900").unwrap(), Default::default(), true)
            .map_err(|error| error.message)?;
    let function = plan.lower(plan.functions()[0]).map_err(|error| error.message)?;
    function.validate()?;
    Ok(function.to_string())
}

/// `G` stands for a global pointer, and `;` ends a line.
fn kernel(parameters: &str, body: &str) -> String {
    let ir = format!(
        "define amdgpu_kernel void @k({parameters}) {{ entry:; {LANE}; {body}; ret void }}"
    );
    try_lower(&ir.replace('G', "ptr addrspace(1)")).unwrap()
}

#[track_caller]
fn assert_counts(text: &str, counts: &[(&str, usize)]) {
    for &(what, count) in counts {
        assert_eq!(text.matches(what).count(), count, "`{what}` in\n{text}");
    }
}

#[test]
fn arguments_come_in_one_scalar_load() {
    let text = kernel(
        "G %p, i8 %a, i16 %b, i32 %c",
        "%x = sext i8 %a to i32; %y = zext i16 %b to i32;\
        %s = add i32 %x, %y; %t = add i32 %s, %c; store i32 %t, G %p",
    );
    assert_counts(&text, &[("load", 1), ("load-constant.128", 1)]);
}

#[test]
fn a_uniform_load_is_scalar_until_a_store_may_have_changed_it() {
    let body = "store i32 %lane, G %p; %v = load i32, G %q; store i32 %v, G %p";
    assert_counts(&kernel("G %p, G %q", body), &[("load-global", 1)]);
    assert_counts(&kernel("G noalias %p, G %q", body), &[("load-global", 0)]);
    let looped = "br label %loop; loop:; %v = load i32, G %q; store i32 %lane, G %p;\
        %more = icmp ne i32 %v, 0; br i1 %more, label %loop, label %end; end:";
    assert_counts(&kernel("G %p, G %q", looped), &[("load-global", 1)]);
}

#[test]
fn neighbours_merge_unless_a_store_lies_between() {
    let body = |between: &str| {
        format!(
            "%a = getelementptr <2 x i32>, G %q, i32 %lane; %b = getelementptr i8, G %a, i32 4;\
            %x = load i32, G %a; {between}; %y = load i32, G %b; %s = add i32 %x, %y; store i32 %s, G %p"
        )
    };
    assert_counts(&kernel("G %p, G %q", &body("")), &[("load-global.64", 1)]);
    assert_counts(&kernel("G %p, G %q", &body("store i32 %x, G %p")), &[("load-global.32", 2)]);
}

#[test]
fn unused_words_are_not_loaded() {
    let body = "%a = getelementptr <4 x i32>, G %p, i32 %lane; %v = load <4 x i32>, G %a;\
        %x = extractelement <4 x i32> %v, i32 2; store i32 %x, G %p";
    assert_counts(&kernel("G %p", body), &[("load-global", 1), ("load-global.32", 1)]);
}

#[test]
fn allocas_go_to_registers_unless_they_are_large_or_escape() {
    let body = |len: u32, more: &str| {
        format!(
            "%m = alloca [{len} x i32], addrspace(5); store [{len} x i32] zeroinitializer, ptr addrspace(5) %m;\
            %e = getelementptr i32, ptr addrspace(5) %m, i32 %lane; store i32 1, ptr addrspace(5) %e; {more};\
            %v = load i32, ptr addrspace(5) %m; store i32 %v, G %p"
        )
    };
    assert_counts(&kernel("G %p", &body(8, "")), &[("private", 0)]);
    assert_counts(&kernel("G %p", &body(64, "")), &[("load-private", 1)]);
    assert_counts(
        &kernel("G %p", &body(8, "store ptr addrspace(5) %m, G %p")),
        &[("load-private", 1)],
    );
}

#[test]
fn flat_pointers_of_known_origin_lose_their_flatness() {
    let body = "%f = addrspacecast ptr addrspace(3) %l to ptr; %e = getelementptr i32, ptr %f, i32 %lane;\
        %v = load i32, ptr %e; store i32 %v, ptr %p; %u = inttoptr i64 %n to ptr; store i32 %v, ptr %u";
    let text = kernel("ptr %p, ptr addrspace(3) %l, i64 %n", body);
    assert_counts(
        &text,
        &[("load-local", 1), ("store-global", 1), ("store-flat", 1), ("aperture", 0)],
    );
}

#[test]
fn only_the_joins_of_a_divergent_branch_are_divergent() {
    let body = "%d = icmp eq i32 %lane, 0; br i1 %d, label %inner, label %end;\
        inner:; br i1 %u, label %side, label %join; side:; store volatile i32 0, G %p; br label %join;\
        join:; %same = phi i32 [1, %inner], [2, %side]; store volatile i32 %same, G %p; br label %end;\
        end:; %differs = phi i32 [3, %entry], [4, %join]; store i32 %differs, G %p";
    assert_counts(&kernel("G %p, i1 %u", body), &[("= phi", 2), ("* = phi", 1)]);
}

#[test]
fn a_counter_is_uniform_in_its_loop_and_divergent_after_lanes_leave_apart() {
    let body = |limit: &str| {
        format!(
            "br label %loop; loop:; %i = phi i32 [0, %entry], [%next, %loop]; %next = add i32 %i, 1;\
            %more = icmp ult i32 %next, {limit}; br i1 %more, label %loop, label %end; end:; store i32 %next, G %p"
        )
    };
    assert_counts(&kernel("G %p", &body("%lane")), &[("= phi", 2), ("* = phi", 1)]);
    assert_counts(&kernel("G %p", &body("100")), &[("= phi", 1), ("* = phi", 0), ("[0, 99]", 1)]);
}

#[test]
fn a_cycle_with_two_entries_gets_one_header() {
    let body = "br i1 %u, label %a, label %b; a:; %x = load volatile i1, G %p; br i1 %x, label %b, label %end;\
        b:; store volatile i32 0, G %p; br label %a; end:";
    let text = kernel("G %p, i1 %u", body);
    let headers: std::collections::BTreeSet<_> =
        text.lines().filter_map(|line| Some(line.split_once("(loop")?.1)).collect();
    assert_eq!(headers.len(), 1, "{text}");
    let endless = "br i1 %u, label %a, label %b; a:; br label %b; b:; br label %a; never:";
    assert_counts(&kernel("i1 %u", endless), &[("return", 0)]);
}

#[test]
fn a_short_divergent_arm_becomes_a_select() {
    let body = "%d = icmp eq i32 %lane, 0; br i1 %d, label %arm, label %end; arm:; %x = add i32 %lane, 5; br label %end;\
        end:; %v = phi i32 [%x, %arm], [%lane, %entry]; store i32 %v, G %p";
    assert_counts(&kernel("G %p", body), &[("branch", 0), ("select", 1)]);
}

#[test]
fn rows_of_a_matrix_share_one_multiplication() {
    let row = |i: u32| {
        format!(
            "%r{i} = add nsw i32 %lane, {i}; %n{i} = mul nsw i32 %r{i}, %width;\
            %p{i} = getelementptr i32, G %p, i32 %n{i}; store volatile i32 0, G %p{i}"
        )
    };
    assert_counts(&kernel("G %p, i32 %width", &[0, 1, 2, 3].map(row).join(";")), &[("mul", 1)]);
}

#[test]
fn a_divergent_callee_is_called_in_a_loop() {
    let callee = |pointer: &str| {
        format!("%e = getelementptr ptr, G %p, i32 {pointer}; %f = load ptr, G %e; call void %f()")
    };
    assert_counts(&kernel("G %p", &callee("0")), &[("readfirstlane", 0)]);
    assert_counts(&kernel("G %p", &callee("%lane")), &[("readfirstlane", 2)]);
}

#[test]
fn what_cannot_be_compiled_is_refused_by_name() {
    for (body, complaint) in [
        ("%v = load i32, ptr addrspace(2) null", "address space 2"),
        ("fence syncscope(\"planet\") seq_cst", "`planet`"),
        ("%v = load atomic i32, ptr null seq_cst, align 2", "aligned"),
        ("%v = alloca [200000 x i8], addrspace(5)", "private memory"),
        ("call void asm \"v_nothing\", \"\"()", "`v_nothing`"),
        ("call void asm \"\", \"q\"(i32 0)", "constraint `q`"),
    ] {
        let message = try_lower(&format!("define void @f() {{ {body}; ret void }}")).unwrap_err();
        assert!(message.contains(complaint), "{message}");
    }
}

#[test]
fn a_branch_on_a_constant_variable_loses_its_other_arm() {
    let module = |kind: &str| {
        format!(
            "@version = internal addrspace(1) {kind} [2 x i16] [i16 1, i16 900];\
             define void @f() {{ %at = getelementptr i8, ptr addrspace(1) @version, i64 2;\
             %v = load i16, ptr addrspace(1) %at; %new = icmp ugt i16 %v, 999;\
             br i1 %new, label %arm, label %end; arm:; call void @llvm.trap(); br label %end; end:; ret void }}"
        )
    };
    assert_counts(&try_lower(&module("constant")).unwrap(), &[("trap", 0)]);
    assert_counts(&try_lower(&module("global")).unwrap(), &[("trap", 1)]);
}

#[test]
fn a_load_does_not_rise_past_a_store_that_has_sunk() {
    let body = "%p = getelementptr [4 x i32], G %all, i32 %lane; %p1 = getelementptr i32, G %p, i32 1;\
        %p2 = getelementptr i32, G %p, i32 2; store i32 7, G %p1; %a = load i32, G %p2; store i32 %a, G %p;\
        %b = load i32, G %p1; store i32 %b, G %all";
    let text = kernel("G %all", body);
    assert_counts(&text, &[("load-global.32", 2)]);
    assert!(text.find("store-global") < text.rfind("load-global"), "{text}");
}

#[test]
fn a_function_ends_the_wave_only_if_nothing_follows_any_call_of_it() {
    let ends_wave = |linkage: &str, rest: &str| {
        let ir = format!(
            "define {linkage} void @f() {{ ret void }}\n\
             define amdgpu_kernel void @k() {{ call void @f()\n {rest}\n ret void }}"
        );
        let module = egisel_llvm_ir::read(ir.as_bytes()).unwrap();
        let plan =
            Lowering::new(&module, &Target::by_name("gfx900").unwrap(), Default::default(), true)
                .unwrap();
        plan.lower(module.find_function("f").unwrap()).unwrap().info.ends_wave
    };
    assert!(ends_wave("internal", ""));
    assert!(!ends_wave("", ""));
    assert!(!ends_wave("internal", "call void @f()"));
    assert!(!ends_wave("internal", "fence seq_cst"));
}

#[test]
fn an_internal_function_is_compiled_only_if_a_call_stays_and_then_for_its_kernels_groups() {
    let ir = "define internal void @gone() alwaysinline { call void @stays()\n ret void }\n\
        define internal void @stays() { ret void }\n\
        define amdgpu_kernel void @k() \"amdgpu-flat-work-group-size\"=\"1,128\" { call void @gone()\n ret void }";
    let module = egisel_llvm_ir::read(ir.as_bytes()).unwrap();
    let plan =
        Lowering::new(&module, &Target::by_name("gfx900").unwrap(), Default::default(), true)
            .unwrap();
    let [stays, kernel] = ["stays", "k"].map(|name| module.find_function(name).unwrap());
    assert_eq!(plan.functions(), [stays, kernel]);
    assert_eq!(plan.lower(stays).unwrap().info.group_size, (1, 128));
}

#[test]
fn a_scaled_division_gives_its_value_and_its_flag_apart() {
    let body = "%both = call {float, i1} @llvm.amdgcn.div.scale.f32(float 1.0, float 2.0, i1 false);\
        store {float, i1} %both, G %p";
    let scaled = " 0x40000000 0x40000000 0x3f800000";
    let text = kernel("G %p", body);
    assert_counts(&text, &[(&format!("scale.32{scaled}"), 1), (&format!("flag.1{scaled}"), 1)]);
}
