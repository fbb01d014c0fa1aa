//! Which of a user's rules apply, and what is said of the rest. Proofs need z3.

use crate::support::{Folder, read, text};

const KERNEL: &str = "define i32 @f(i32 %a, i32 %b) {
  %both = and i32 %a, %b
  %either = xor i32 %a, %b
  %half = lshr i32 %either, 1
  %bytes = and i32 %half, 2139062143
  %mean = add i32 %bytes, %both
  ret i32 %mean
}";
const MEAN: &str = "(select mean (add.32 (and ?a ?b) (and (lshr (xor ?a ?b) 1) 0x7f7f_7f7f)) MARK (v_lerp_u8 ?a ?b 0))";
const COMPILE: [&str; 6] = ["compile", "k.ll", "--mcpu", "gfx900", "--rules", "my.rules"];

/// The listing and the diagnostics of a compile that must succeed.
#[track_caller]
fn compiled(command: &mut std::process::Command) -> (String, String) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
    (text(&output.stdout), text(&output.stderr))
}

#[track_caller]
fn compile(ir: &str, rules: &str) -> (String, String) {
    compiled(
        Folder::new().write("k.ll", ir).write("my.rules", rules).command("egisel").args(COMPILE),
    )
}

#[test]
fn a_rule_applies_once_it_is_proved_or_vouched_for() {
    let folder = Folder::new();
    folder.write("k.ll", KERNEL);
    let compile = |mark, has_solver: bool, flags: &[&str]| {
        let mut command = folder.write("my.rules", MEAN.replace("MARK", mark)).command("egisel");
        let (listing, said) =
            compiled(command.envs((!has_solver).then_some(("PATH", ""))).args(COMPILE).args(flags));
        (listing.contains("v_lerp_u8"), said)
    };
    for _ in ["afresh", "from the cache"] {
        let (applies, said) = compile("", false, &[]);
        assert!(
            !applies && said.contains("`mean` is left out") && said.contains("install z3"),
            "{said}"
        );
    }
    assert_eq!(compile(":trusted", false, &[]), (true, String::new()));
    assert_eq!(compile("", false, &["--trust-rules"]), (true, String::new()));
    assert_eq!(compile("", true, &[]), (true, String::new()));
    assert_eq!(compile("", false, &[]), (true, String::new()), "the proof is remembered");
}

#[test]
fn a_declared_meaning_counts_only_if_it_is_vouched_for() {
    let ir =
        "define float @f() {\n %x = call float @llvm.amdgcn.tanh.f32(float 0.0)\n ret float %x\n}";
    let rules = "(operator amdgcn.tanh ((?a 32)) 32 MARK :defined (= ?a 0) ?a)";
    let folder = Folder::new();
    let output = folder
        .write("k.ll", ir)
        .write("my.rules", rules.replace("MARK", ""))
        .output("egisel", &COMPILE);
    assert!(text(&output.stderr).contains("`llvm.amdgcn.tanh` is not supported"), "{output:?}");
    assert!(compile(ir, &rules.replace("MARK", ":trusted")).0.contains("v_mov_b32_e32 v0, 0"));
}

#[test]
fn the_library_has_the_same_choice() {
    let rule = "(refine rough (sin.32 ?x) :within 1 :where (= ?x 0x3000_0000) ?x)";
    let has_it =
        |rules: &egisel::Rules| rules.set().rules().any(|id| rules.set().rule(id).name == "rough");
    let files = || vec![egisel::Source::new("my.rules", rule)];
    let (wary, trusting) = (
        egisel::Rules::with_files(files()).unwrap(),
        egisel::Rules::trusting_files(files()).unwrap(),
    );
    assert!(!has_it(&wary) && wary.warnings().concat().contains("`rough` is left out"));
    assert!(has_it(&trusting) && trusting.warnings().is_empty());
}

#[test]
fn rules_that_undo_each_other_end() {
    let plain = compile(KERNEL, "").0;
    for rules in [
        "(refine add-by-sub (add.32 ?a ?b) (sub ?a (sub 0 ?b)))
         (refine sub-by-add (sub.32 ?a ?b) (add ?a (add (xor ?b -1) 1)))",
        "(select grows (add.32 ?a ?b) (v_add_u32 (add ?a 7) (add ?b -7)))",
        "(equal grows (add.32 ?a ?b) (add (xor ?a ?b) (shl (and ?a ?b) 1)))",
    ] {
        assert_eq!(compile(KERNEL, rules).0, plain, "{rules}");
    }
    let swaps = "(refine swaps (add.32 ?a ?b) :canonical (add (xor ?a ?b) (shl (and ?a ?b) 1)))";
    assert!(compile(KERNEL, swaps).0.contains("s_setpc_b64"));
    let (load, same) = (
        "define i32 @f(ptr %p) {\n %x = load i32, ptr %p\n ret i32 %x\n}",
        "(refine again (load-flat.32 ?p) (load-flat.32 ?p))",
    );
    assert_eq!(compile(load, same).0, compile(load, "").0);
}

#[test]
fn a_replaced_helper_changes_the_built_in_rules_and_must_keep_them_true() {
    let ir = "define i32 @f(ptr %p) {
      %far = getelementptr inbounds i8, ptr %p, i64 7000
      %next = getelementptr inbounds i8, ptr %p, i64 7100
      %x = load i32, ptr %far
      %y = load i32, ptr %next
      %sum = add i32 %x, %y
      ret i32 %sum
    }";
    assert!(compile(ir, "").0.contains("offset:2904"));
    assert!(compile(ir, &read("examples/patterns.rules")).0.contains("offset:856"));
    let folder = Folder::new();
    let output = folder
        .write("k.ll", ir)
        .write("my.rules", "(define (flat-low k) (low-bits 13 k))")
        .output("egisel", &COMPILE);
    let said = text(&output.stderr);
    assert!(
        !output.status.success()
            && said.contains("may not fit its field")
            && said.contains("with this helper"),
        "{said}"
    );
}

#[test]
fn a_rule_that_cannot_do_what_is_meant_is_reported() {
    for (rule, expected) in [
        ("(select r (add.32 (const ?j) 1) (s_add_i32 ?j 1))", "`add` of constants is folded"),
        (
            "(select r (mul.32 (add ?a 0) ?b) (v_mul_lo_u32 ?a ?b))",
            "`add-zero` always rewrites that `add` first",
        ),
        ("(select r (xor.32 :nsw ?a ?b) (v_xor_b32 ?a ?b))", "`xor` never has the flag `:nsw`"),
        (
            "(operator same ((?a 32)) 32 ?a) (select r (same ?a) ?a)",
            "neither the IR nor any rule makes `same`",
        ),
        (
            "(select r (add.32 (atomic-add-local.32 ?p ?v) ?y) (v_add_u32 (ds_add_rtn_u32 ?p ?v) ?y))",
            "cannot take the place of",
        ),
        (
            "(refine r (sub.32 ?a ?b) :canonical :when (uniform ?b) (add ?a (mul ?b -1)))",
            "before uniformity",
        ),
        ("(select v-fadd (fadd.32 ?a ?b) (v_add_f32 ?a ?b))", "also covers `fadd.16`, `fadd.64`"),
    ] {
        let said = compile(KERNEL, rule).1;
        assert!(said.starts_with("warning") && said.contains(expected), "{rule}\n{said}");
    }
    assert_eq!(compile(KERNEL, &read("examples/gradients.rules")).1, "");
}

#[test]
fn no_name_of_a_users_changes_a_built_in_rule() {
    let ir = KERNEL
        .replace("%bytes, %both", "%bytes, -20")
        .replace("and i32 %a, %b", "sub i32 %a, 77")
        .replace("xor i32 %a,", "xor i32 %both,");
    let names = "(define ?a 5) (define ?k 5) (define ?x 5) (define off 1) (define exec 1) (define k 3) (define x 3)
      (operator neg ((?a 32)) 32 ?a)";
    assert_eq!(compile(&ir, names).0, compile(&ir, "").0);
}

#[test]
fn a_copy_of_the_built_in_files_changes_nothing_and_needs_no_proof() {
    let all: String =
        egisel::Rules::built_in().set().sources().into_iter().map(|file| file.text).collect();
    let folder = Folder::new();
    let copied = compiled(
        folder
            .write("k.ll", KERNEL)
            .write("my.rules", all)
            .command("egisel")
            .env("PATH", "")
            .args(COMPILE),
    );
    assert_eq!(copied, compile(KERNEL, ""));
}

#[test]
fn rule_files_of_version_1_load_as_they_were_stored() {
    let (listing, said) = compile(KERNEL, &read("tests/cases/version-1.rules"));
    assert!(listing.contains("v_lerp_u8"), "{listing}");
    assert_eq!(said.matches("warning: ").count(), 1, "{said}");
    assert!(said.contains("`fadd-is-canonical` is left out"));
}
