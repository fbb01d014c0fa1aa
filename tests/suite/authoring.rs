//! What a rule's author has: examples, `egisel diff` and `egisel doc`. Proofs need z3.

use serde_json::Value;

use crate::support::{Code, Folder, compile, read, text};

fn statuses(folder: &Folder, flags: &str) -> Vec<(String, String)> {
    let arguments: Vec<_> = ["verify", "--json"].into_iter().chain(flags.split(' ')).collect();
    let report: Value =
        serde_json::from_slice(&folder.output("egisel", &arguments).stdout).unwrap();
    let field = |rule: &Value, key: &str| rule[key].as_str().unwrap_or_default().to_owned();
    report["rules"]
        .as_array()
        .unwrap()
        .iter()
        .map(|rule| (field(rule, "status"), field(rule, "reason")))
        .collect()
}

#[test]
fn the_example_rules_are_proved_and_fire() {
    let found = statuses(
        Folder::new().write("my.rules", read("examples/patterns.rules")),
        "my.rules --prove --timeout 600",
    );
    assert!(found.len() >= 8 && found.iter().all(|it| it.0 == "proved"), "{found:?}");
}

#[test]
fn built_in_rules_say_the_rest() {
    let ir = "define float @dpp(float %x, float %y) {
      %moved = call float @llvm.amdgcn.update.dpp.f32(float poison, float %x, i32 177, i32 15, i32 15, i1 true)
      %sum = fadd float %y, %moved
      ret float %sum
    }
    define float @least(float %a, float %b) {
      %less = fcmp nnan olt float %a, %b
      %least = select nsz i1 %less, float %a, float %b
      ret float %least
    }
    define float @signed_zeros(float %a, float %b) {
      %less = fcmp nnan olt float %a, %b
      %least = select i1 %less, float %a, float %b
      ret float %least
    }
    define <2 x i16> @shorts(<2 x i16> %a, <2 x i16> %b) {
      %sum = add <2 x i16> %a, %b
      ret <2 x i16> %sum
    }
    define i32 @permutes(i32 %at, i32 %x) {
      %next = add i32 %at, 4
      %moved = call i32 @llvm.amdgcn.ds.bpermute(i32 %next, i32 %x)
      ret i32 %moved
    }";
    let program = compile(ir);
    for (function, instruction) in [
        ("dpp", "v_add_f32_dpp"),
        ("least", "v_min_f32"),
        ("signed_zeros", "v_cndmask_b32"),
        ("shorts", "v_pk_add_u16"),
        ("permutes", "offset:4"),
    ] {
        assert_eq!(
            Code::of(&program, function).count(instruction),
            1,
            "{function}:\n{}",
            program.listing()
        );
    }
    let rules =
        "--rule dpp-fadd --rule v-min-by-select --rule packed-add --rule amdgcn-ds.bpermute-offset";
    let found = statuses(&Folder::new(), &format!("--prove --timeout 600 {rules}"));
    assert_eq!(
        found.iter().map(|it| it.0.as_str()).collect::<Vec<_>>(),
        ["proved", "proved", "assumed", "proved"]
    );
}

#[test]
fn a_tile_takes_the_place_of_a_load_only_where_nothing_comes_between() {
    let ir = "define amdgpu_kernel void @k(ptr addrspace(1) %p, ptr addrspace(1) %q, ptr addrspace(1) %out) {
      %id = call i32 @llvm.amdgcn.workitem.id.x()
      %at = getelementptr i16, ptr addrspace(1) %p, i32 %id
      %early = load i16, ptr addrspace(1) %at
      store i16 7, ptr addrspace(1) %at
      %other = load volatile i16, ptr addrspace(1) %q
      %wide = sext i16 %early to i32
      %more = sext i16 %other to i32
      %sum = add i32 %wide, %more
      store i32 %sum, ptr addrspace(1) %out
      ret void
    }";
    let program = compile(ir);
    Code::of(&program, "k").assert_order(&[
        "global_load_sshort",
        "global_store_short",
        "global_load_ushort",
    ]);
    let launch = r#"[{"kernel": "k", "grid": [1], "workgroup": [1], "args": [{"buffer": "i16", "data": [-5], "expect": [7]},
      {"buffer": "i16", "data": [-2]}, {"buffer": "i32", "len": 1, "expect": [-7]}]}]"#;
    Folder::new().launch(&program, launch);
}

#[test]
fn a_users_file_changes_how_gradients_are_packed_and_a_wrong_order_is_refuted() {
    let (rules, folder) = (read("examples/gradients.rules"), Folder::new());
    folder.write("k.ll", rules.split("\"\"\"").nth(1).unwrap()).write("my.rules", &rules);
    let [usual, own] =
        ["", " --rules my.rules"].map(|flags| folder.run(&format!("egisel compile k.ll{flags}")));
    assert!([&usual, &own].iter().all(|it| it.contains("image_sample_d_g16")), "{own}");
    assert_eq!([&usual, &own].map(|it| it.matches("0xffff").count()), [0, 2], "{own}");
    assert_eq!(statuses(&folder, "my.rules --prove")[0].0, "assumed");

    folder.write(
        "my.rules",
        rules.replace(
            "(fptrunc ?b)) (zext.16.32 (fptrunc ?c))",
            "(fptrunc ?c)) (zext.16.32 (fptrunc ?b))",
        ),
    );
    let (status, reason) = &statuses(&folder, "my.rules")[0];
    assert!(status == "failed" && reason.contains("differ in gradient 1 along x"), "{reason}");
}

#[test]
fn a_rule_that_misses_its_example_fails_with_the_reason() {
    let rule = r#"(select mean (add.32 (and ?a ?b) (and (lshr (xor ?a ?b) 1) 0x7f7f_7f7f))
      :example """define i32 @f(i32 %a, i32 %b) {
        %both = and i32 %a, %b
        %sum = add i32 %both, %b
        ret i32 %sum
      }""" (v_lerp_u8 ?a ?b 0))"#;
    let (status, reason) = &statuses(Folder::new().write("my.rules", rule), "my.rules")[0];
    assert!(
        status == "failed"
            && reason.contains("does not fire")
            && reason.contains("the pattern wants"),
        "{reason}"
    );
}

#[test]
fn diff_gives_each_changed_function_before_and_after() {
    let folder = Folder::new();
    folder.write("matmul.ll", read("examples/matmul.ll"));
    folder.write("my.rules", "(select mean (add.32 (and ?a ?b) (and (lshr (xor ?a ?b) 1) 0x7f7f_7f7f)) (v_lerp_u8 ?a ?b 0))");
    folder.write("blend.ll", &crate::support::blocks("docs/tutorial.md")[0].1);
    let report: Value = serde_json::from_str(
        &folder.run("egisel diff . --mcpu gfx900 --rules my.rules --run --json"),
    )
    .unwrap();
    let [blend, matmul] = &report["functions"].as_array().unwrap()[..] else { panic!("{report}") };
    let saved =
        |key: &str| blend["before"][key].as_i64().unwrap() - blend["after"][key].as_i64().unwrap();
    assert_eq!(
        (saved("instructions"), saved("cycles"), &matmul["is_changed"]),
        (4, 16, &Value::from(false))
    );
    assert!(blend["executed"][0].as_u64() > blend["executed"][1].as_u64(), "{report}");
    assert_eq!(folder.output("egisel", &["diff", ".", "--mcpu", "gfx900"]).status.code(), Some(2));
}

#[test]
fn doc_describes_each_kind_of_name() {
    let folder = Folder::new();
    folder.write("my.rules", ";; Small enough.\n(define (tiny x) (u< x 4))");
    for (name, expected) in [
        ("fshr.32", "((?a 64) (?b 64) (?n 64))"),
        ("v_lerp_u8", "(v_lerp_u8 src0 src1 src2)"),
        ("global_load_dword", "`global_load_dword_saddr`"),
        (":op_sel", "to read the high half"),
        ("flat-low", "(target flat-offset-bits)"),
        ("tiny", "Small enough."),
        ("v-fmul", "(select v-fmul (fmul.16 ?a ?b) (v_mul_f16 ?a ?b))"),
        ("popcount", "(popcount a)"),
        (":given", ":given TERM"),
        ("nsz", "zero"),
        ("g16", "gfx1030"),
    ] {
        let said = folder.run(&format!("egisel doc {name} --rules my.rules"));
        assert!(said.contains(expected), "{name}:\n{said}");
    }
    assert!(
        text(&folder.output("egisel", &["doc", "v_lerp_u9"]).stderr)
            .contains("did you mean `v_lerp_u8`")
    );
}

#[test]
fn every_modifier_and_word_of_the_language_is_described() {
    assert!(egisel_isa::Field::ALL.iter().all(|field| !field.description().is_empty()));
    let manual = read("docs/rules.md") + &read("docs/expressions.md");
    let cells: String = manual
        .lines()
        .filter_map(|line| Some(line.strip_prefix("| ")?.split_once(" | ")?.0))
        .collect();
    let flags = egisel_rule_lang::Flags::NAMES.map(|name| format!(":{name}"));
    let library = egisel_rule_lang::expr::Library::default();
    let words = library.names().chain(egisel_rule_lang::CLAUSES).chain(egisel_rule_lang::FORMS);
    for word in words.chain(flags.iter().map(String::as_str)) {
        let forms = [format!("`{word}`"), format!("`{word} "), format!("`({word} ")];
        assert!(forms.iter().any(|form| cells.contains(form)), "{word}");
    }
}

#[test]
fn every_built_in_operator_that_says_so_commutes() {
    let set = egisel::Rules::built_in();
    let set = set.set();
    let commuting =
        set.operators().filter(|&op| set.operator(op).is(egisel_rule_lang::Trait::Commutative));
    let rule = |op: egisel_rule_lang::OpId| {
        let (name, third) =
            (set.spelling(op), if set.operator(op).args.len() > 2 { " ?c" } else { "" });
        format!("(refine swap-{} ({name} ?a ?b{third}) ({name} ?b ?a{third}))\n", op.0)
    };
    let found = statuses(
        Folder::new().write("my.rules", commuting.map(rule).collect::<String>()),
        "my.rules",
    );
    assert!(found.len() > 50 && found.iter().all(|it| it.0 == "tested"), "{found:?}");
}
