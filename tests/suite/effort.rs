//! What each level and `--search` promise, and code for functions that do not fit their registers.

use egisel::Options;

use crate::support::{Code, Folder, compile, compile_with, read, sources};

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|n| line(n) + "\n").collect()
}

#[test]
fn a_search_is_right_repeatable_and_sometimes_better() {
    let searching = Options { search: true, ..Options::new("gfx900") };
    let program = compile_with(&read("examples/matmul.ll"), &searching);
    Folder::new().launch(&program, &read("examples/matmul.json"));
    assert_eq!(program.object(), compile_with(&read("examples/matmul.ll"), &searching).object());

    let cycles = |ir: &str, options: &Options| -> u32 {
        compile_with(ir, options).statistics().iter().map(|it| it.cycles).sum()
    };
    let mut programs =
        sources("examples").into_iter().map(|it| std::fs::read_to_string(it).unwrap());
    let mut programs =
        programs.by_ref().chain((0..8).map(|seed| crate::support::generated(seed).source()));
    assert!(programs.any(|ir| cycles(&ir, &searching) < cycles(&ir, &Options::new("gfx900"))));
}

#[test]
fn a_users_rule_is_tried_at_every_level() {
    let rule = "(select by-mad (add.32 ?a ?b) (v_mad_u32_u16 ?a 0 (v_add_u32 ?a ?b)))";
    let folder = Folder::new();
    folder.write("mine.rules", rule);
    folder.write("k.ll", "define i32 @f(i32 %a, i32 %b) {\n %c = add i32 %a, %b\n ret i32 %c\n}");
    for level in 0..4 {
        let flags = format!("--mcpu gfx900 -O{level} --trust-rules --rules mine.rules");
        let report = folder.run(&format!("egisel health k.ll {flags}"));
        let row = report.lines().find(|line| line.contains("by-mad (")).unwrap();
        assert_eq!(row.split_whitespace().next(), Some("1"), "{report}");
    }
}

#[test]
fn sums_just_over_the_budget_spill_few_of_themselves() {
    const SUMS: usize = 40;
    const STEPS: usize = 8;
    let at = |n: usize| format!("ptr addrspace(1) %p{n}");
    let ir = format!(
        r#"define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %n) "amdgpu-num-vgpr"="40" {{
        entry:
          %lane = call i32 @llvm.amdgcn.workitem.id.x()
          {}
          br label %loop
        loop:
          %i = phi i32 [ 0, %entry ], [ %next, %loop ]
          {}{}
          %next = add i32 %i, 1
          %more = icmp ult i32 %next, %n
          br i1 %more, label %loop, label %done
        done:
          {}
          ret void
        }}"#,
        lines(SUMS, |n| format!(
            "%p{n} = getelementptr [{SUMS} x float], ptr addrspace(1) %p, i32 %lane, i32 {n}
             %first{n} = load volatile float, {}",
            at(n)
        )),
        lines(SUMS, |n| format!(
            "%s0.{n} = phi float [ %first{n}, %entry ], [ %s{STEPS}.{n}, %loop ]"
        )),
        lines(STEPS, |step| {
            let update = |n| {
                let next = step + 1;
                format!(
                    "%s{next}.{n} = call float @llvm.fma.f32(float %x{step}, float 2.0, float %s{step}.{n})"
                )
            };
            format!("%x{step} = load volatile float, {}\n{}", at(0), lines(SUMS, update))
        }),
        lines(SUMS, |n| format!("store volatile float %s{STEPS}.{n}, {}", at(n))),
    );
    let code = Code::of(&compile(&ir), "k");
    assert!((1..SUMS * STEPS / 3).contains(&code.count("scratch_store")), "{code:#?}");
}

#[test]
fn arguments_that_are_too_many_to_hold_are_read_where_they_are_used() {
    const GROUPS: usize = 40;
    let group = |n: usize| {
        let word = |k| {
            format!(
                "%w{n}.{k} = extractvalue [{GROUPS} x [4 x i32]] %all, {n}, {k}
                 store volatile i32 %w{n}.{k}, ptr addrspace(1) %out"
            )
        };
        format!(
            "%c{n} = icmp ugt i32 %count, {n}
             br i1 %c{n}, label %then{n}, label %join{n}
             then{n}:\n{} br label %join{n}\njoin{n}:",
            lines(4, word)
        )
    };
    let ir = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %count, [{GROUPS} x [4 x i32]] %all) {{
         {} ret void }}",
        lines(GROUPS, group)
    );
    let program = compile(&ir);
    assert_eq!(Code::of(&program, "k").count("v_writelane"), 0);
    let words: Vec<usize> = (0..4 * GROUPS).collect();
    let launch = format!(
        r#"[{{"kernel": "k", "grid": [1], "workgroup": [1], "args": [{{"buffer": "i32", "len": 1, "expect": [99]}},
            {{"value": "i32", "data": [25]}}, {{"value": "i32", "data": {words:?}}}]}}]"#
    );
    Folder::new().launch(&program, &launch);
}
