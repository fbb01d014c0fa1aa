//! `egisel verify`, and users' rules. Proofs need z3: `apt-get install z3`.

use serde_json::Value;

use crate::support::{Folder, blocks, text};

/// What `egisel verify` says of rules that it must refuse.
#[track_caller]
fn refusal(rules: &str) -> String {
    let output = Folder::new().write("my.rules", rules).output("egisel", &["verify", "my.rules"]);
    assert_eq!(output.status.code(), Some(1), "{rules}");
    text(&output.stderr)
}

fn statuses(json: &str) -> Vec<String> {
    let report: Value = serde_json::from_str(json).unwrap();
    report["rules"]
        .as_array()
        .unwrap()
        .iter()
        .map(|rule| rule["status"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn every_built_in_rule_passes_its_property_tests() {
    let statuses = statuses(&Folder::new().run("egisel verify --json"));
    assert!(statuses.len() > 500 && statuses.iter().all(|status| status == "tested"));
}

#[test]
fn false_rules_are_refuted() {
    for (rule, expected) in [
        (
            "(select r (load-flat.32 (add ?p (const ?k)))
               :when (and has-flat-offsets (u< ?k 4096)) (flat_load_dword ?p :offset ?k))",
            "leaves the address's aperture",
        ),
        ("(select r (maxnum.32 (minnum ?x 1.0) 0.0) (v_med3_f32 ?x 0.0 1.0))", "NaN"),
        (
            "(select r (mul.32 ?a ?b) :when (u< ?a 0x100_0000) (v_mul_u32_u24 ?a ?b))",
            "?b         = 0x01000000",
        ),
        (
            "(select r (load-global.32 (add ?p (sext.32.64 ?i))) (global_load_dword_saddr ?i ?p))",
            "touch different addresses",
        ),
        (
            "(select r (load-global.32 (add ?p (const ?k))) :when (u<= ?k 4096) (global_load_dword ?p :offset ?k))",
            "`:offset` may not fit its field, which takes -4096 to 4095",
        ),
        (
            "(select r (load-global.64 ?p) (join (global_load_dword ?p) 0))",
            "touches 8 bytes of memory, and the right 4",
        ),
        (
            "(select r (load-private.32 ?p) (ds_read_b32 ?p))",
            "in private memory, and the right in local",
        ),
        ("(select r (load-i8-local ?p) (ds_read_u8 ?p))", "the two sides differ"),
        (
            "(select r (store-local.64 ?p ?v) (ds_write2_b32 ?p (hi ?v) (trunc ?v) :offset1 1))",
            "write different data",
        ),
        ("(equal r (is-half (fadd.32 (fpext ?x) 0.1)) 1)", "the two sides differ"),
        ("(equal r (is-half ?x) :when (= (and ?x 0x1fff) 0) 1)", "the two sides differ"),
        ("(equal r (is-short (ashr (shl ?x 16) 16)) 1)", "the two sides differ"),
        (
            "(select r (buffer.load.b32 ?buffer (operands ?s 0) (add.32 ?x 16))
               (buffer_load_dword_offen ?x ?buffer ?s :offset 16))",
            "differ in `address`",
        ),
        (
            "(select r (buffer.load.b32 ?buffer (operands ?s 0) (operands 0 ?x))
               (buffer_load_dword_offen ?x ?buffer ?s))",
            "does not give `index`",
        ),
        (
            "(select r (image.load.64.128 ?at ?image 0x13c) (image_load ?at ?image :dmask 15))",
            "differ in `a16`",
        ),
        (
            "(select r (image.load.64.128 ?at ?image 0x3c) (image_load_mip ?at ?image :dmask 15))",
            "asks for `image_load`",
        ),
        ("(select r (image.load.32.32 ?at ?image 4) (v_mov_b32 ?at))", "asks for `image_load`"),
        ("(select r (zext.16.32 ?x) (v_mov_b32 ?x))", "register above ?x"),
        ("(select r (xor.1 ?c 1) (s_cmp_eq_u64 ?c 0))", "lanes that differ in ?c"),
        ("(equal r (fmul.32 ?x 1.0) ?x)", "(mode denormals-in-32) = false"),
        ("(equal r (fadd.32 (fmul ?a ?b) ?c) (fma ?a ?b ?c))", "the two sides differ"),
        ("(refine r (add.32 :nuw ?a ?b) (add :nsw ?a ?b))", "may be poison"),
        ("(refine r (select ?c ?a (add.32 :nuw ?a -1)) (select ?c 0 -1))", "the two sides differ"),
        (
            "(refine r (fdiv.32 1.0 ?x) :within 1 (amdgcn.rcp ?x))",
            "nothing at the root of the pattern",
        ),
        (
            "(select r (add.32 ?x 0) (v_readfirstlane_b32 ?x))",
            "nothing says that its operand is uniform",
        ),
        (
            "(refine r (sqrt.32 ?a) :when flushes-denormals-32 (amdgcn.sqrt ?a))",
            "error of the instruction",
        ),
        ("(select r (amdgcn.ballot.1.64 ?c) (s_or_b64 ?c 0))", "the two sides differ"),
        ("(select r (amdgcn.readlane ?x ?lane) (v_readlane_b32 ?lane ?x))", "differ in `src0`"),
        ("(select r (amdgcn.s.barrier) (s_endpgm))", "`s_endpgm` does more"),
        ("(equal r (add.32 ?a ?b) :when (and (u< ?a 5) (u> ?a 9)) ?a)", "never applies"),
        (
            "(equal r (add.64 ?a ?b) :when (= (xor (* ?a 3) ?b) 0x1234_5678_9abc_def1) ?a)",
            "the two sides differ",
        ),
    ] {
        let report = refusal(rule);
        assert!(report.contains(expected) && report.contains("my.rules:"), "{rule}\n{report}");
    }
}

#[test]
fn a_seed_replays_its_failure() {
    let folder = Folder::new();
    folder.write("my.rules", "(equal r (udiv.32 (add ?a ?b) 3) (add (udiv ?a 3) (udiv ?b 3)))");
    let run = || folder.output("egisel", &["verify", "my.rules", "--seed", "77"]);
    assert_eq!(run(), run());
    assert!(text(&run().stdout).contains("1 failed (--seed 77)"));
}

#[test]
fn a_proof_covers_what_tests_cannot() {
    let folder = Folder::new();
    folder.write(
        "my.rules",
        "(refine right (slt.32 ?x (add :nsw ?x 1)) true)
         (select split (load-local.64 ?p) :when (mode plain-access) (join (ds_read_b32 ?p) (ds_read_b32 ?p :offset 4)))
         (equal rare (eq.32 (mul (xor ?x (lshr ?x 15)) 0x2c1b_3c6d) 0x7a3f_11c7) false)
         (refine hard (fdiv.32 :afn ?a ?b) :within 3 :where (f< (fabs (f- ?b 2.0)) 1.0)
           (ldexp (fmul (frexp.mant ?a) (amdgcn.rcp ?b)) (frexp.exp.32.32 ?a)))",
    );
    assert_eq!(statuses(&folder.run("egisel verify my.rules --json")), ["tested"; 4]);
    let verify = |rule, timeout| {
        let output = folder.output(
            "egisel",
            &["verify", "my.rules", "--prove", "--json", "--rule", rule, "--timeout", timeout],
        );
        statuses(&text(&output.stdout)).concat()
    };
    assert_eq!(
        ["right", "split", "rare"].map(|rule| verify(rule, "600")),
        ["proved", "proved", "failed"]
    );
    assert_eq!(verify("hard", "1"), "tested");
}

#[test]
fn rules_of_wide_products_and_quotients_are_proved() {
    let rules = ["udiv-constant", "narrow-urem", "urem-by-division", "wide-umulhi"];
    let command =
        format!("egisel verify --prove --json --timeout 600 --rule {}", rules.join(" --rule "));
    assert_eq!(statuses(&Folder::new().run(&command)), ["proved"; 4]);
}

#[test]
fn an_exhaustive_proof_finds_a_rare_input_that_breaks_a_rule() {
    let folder = Folder::new();
    // Bounds settle none of these 2^26 inputs, and a solver knows no logarithms.
    let rule = |name, bits| {
        format!(
            "(equal {name} (eq.32 (mul (amdgcn.log ?x) 0x2c1b_3c6d) {bits})
               :when (and (u>= ?x 0x4000_0000) (u< ?x 0x4400_0000)) false)"
        )
    };
    let scrambled = |logarithm: f32| logarithm.to_bits().wrapping_mul(0x2c1b_3c6d);
    folder
        .write("my.rules", rule("right", scrambled(0.5)) + &rule("rare", scrambled(3.1f32.log2())));
    let verify = |flags: &[&str]| {
        let arguments =
            [&["verify", "my.rules", "--prove", "--json", "--timeout", "600"], flags].concat();
        statuses(&text(&folder.output("egisel", &arguments).stdout))
    };
    assert_eq!(verify(&["--rule", "right"]), ["tested"]);
    assert_eq!(verify(&["--exhaustive"]), ["proved", "failed"]);
}

#[test]
fn a_count_of_roundings_proves_a_tolerance_that_it_stays_within() {
    let rule = |name, ulps| {
        format!(
            "(refine {name} (fdiv.32 :ulp2.5 ?a ?b) :within {ulps}
               :when (and (u< (- ?a 0x3f80_0000) 0x80_0000) (u< (- ?b 0x3f80_0000) 0x80_0000))
               (fmul ?a (fdiv 1.0 ?b)))"
        )
    };
    let folder = Folder::new();
    // The second is true, but by less than the count can show.
    folder.write("my.rules", rule("loose", 2) + &rule("tight", 1));
    assert_eq!(
        statuses(&folder.run("egisel verify my.rules --prove --json")),
        ["proved", "tested"]
    );
}

#[test]
fn a_tolerance_may_carry_a_result_over_the_border_of_flushing() {
    let rule = |result: &str| {
        format!(
            "(refine r (fdiv.32 :ulp2.5 ?a ?b) :within 2.5
               :when (and flushes-denormals-32 (= ?a 0x3c52_3aa1) (= ?b 0x7b52_3aa2)) {result})"
        )
    };
    for near in ["0", "0x80_0000"] {
        Folder::new().write("my.rules", rule(near)).run("egisel verify my.rules");
    }
    for far in ["0x80_0008", "0x8080_0000"] {
        assert!(refusal(&rule(far)).contains("the two sides differ"));
    }
}

#[test]
fn a_missing_solver_is_explained() {
    let folder = Folder::new();
    let output =
        folder.command("egisel").env("PATH", "").args(["verify", "--prove"]).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(text(&output.stderr).contains("apt-get install z3"));
}

#[test]
fn a_solver_that_crashes_on_a_rule_leaves_it_tested() {
    let folder = Folder::new();
    folder.write("my.rules", "(refine r (slt.32 ?x (add :nsw ?x 1)) true)");
    let path = std::env::var("PATH").unwrap();
    folder.write("z3", format!("#!/bin/sh\nPATH='{path}'\nsed -u '/x0/Q' | z3 \"$@\"\n"));
    folder.run("chmod +x z3");
    let arguments = ["verify", "my.rules", "--prove", "--json"];
    let output = folder.command("egisel").env("PATH", ".").args(arguments).output().unwrap();
    assert_eq!(statuses(&text(&output.stdout)), ["tested"]);
}

#[test]
fn a_mutant_of_an_unproved_rule_is_compared_with_it() {
    let folder = Folder::new();
    folder.write("my.rules", "(refine r (sin.32 ?x) :when (!= ?x 1) :within 8 :where (and (moderate? ?x) (f< (fabs ?x) 1.0))
           (amdgcn.sin (fmul ?x 0.15915494309189535)))");
    let report: Value =
        serde_json::from_str(&folder.run("egisel verify my.rules --mutate --json --timeout 600"))
            .unwrap();
    assert!(report["as_right_as_original"].as_u64() >= Some(1), "{report}");
    assert_eq!(report["missed"], 0);
}

#[test]
fn mutants_of_a_rule_are_caught_or_proved_right() {
    let folder = Folder::new();
    folder.write("my.rules", "(equal r (lshr.32 (shl ?x 8) 8) :when (u< ?x 0x100_0000) ?x)");
    let report: Value =
        serde_json::from_str(&folder.run("egisel verify my.rules --mutate --json --timeout 600"))
            .unwrap();
    assert!(
        report["caught_by_tests"].as_u64() >= Some(10) && report["still_right"].as_u64() >= Some(1),
        "{report}"
    );
    assert_eq!(report["missed"], 0);
}

#[test]
fn a_false_rule_stops_a_compile_even_after_a_true_one_was_cached() {
    let folder = Folder::new();
    folder.write("k.ll", "define amdgpu_kernel void @k() {\n ret void\n}");
    let arguments = ["compile", "k.ll", "--mcpu", "gfx900", "--rules", "my.rules"];
    let compile = |rule| folder.write("my.rules", rule).output("egisel", &arguments);
    let first = compile("(equal r (sub ?x ?x) 0)");
    assert!(first.status.success());
    assert_eq!(compile("(equal r (sub ?x ?x) 0)"), first);
    for entry in std::fs::read_dir(folder.join(".cache")).unwrap() {
        std::fs::write(entry.unwrap().path(), "damaged").unwrap();
    }
    assert_eq!(compile("(equal r (sub ?x ?x) 0)"), first);
    let refused = compile("(equal r (sub ?x ?x) 1)");
    assert!(refused.stdout.is_empty() && text(&refused.stderr).contains("the rule `r` is false"));
}

#[test]
fn the_references_examples_are_true_rules() {
    let examples = blocks("docs/rules.md").into_iter().filter(|(language, _)| language == "lisp");
    let folder = Folder::new();
    folder.write("all.rules", examples.map(|(_, body)| body).collect::<String>());
    assert!(statuses(&folder.run("egisel verify all.rules --json")).len() >= 5);
}

/// A line, or only the mnemonic of an instruction, whose registers may change.
fn essence(line: &str) -> &str {
    line.strip_prefix('\t').and_then(|code| code.split(' ').next()).unwrap_or(line.trim())
}

/// A block whose first line is `; NAME` is saved as that file. In a console block, each line
/// after a command must be in its output, in order, apart from `...`.
#[test]
fn the_tutorial_works_as_printed() {
    let folder = Folder::new();
    let mut commands = 0;
    for (language, body) in blocks("docs/tutorial.md") {
        if language != "console" {
            folder.write(body.lines().next().unwrap().trim_start_matches("; "), &body);
            continue;
        }
        for session in body.split("$ egisel ").skip(1) {
            let (command, expected) = session.split_once('\n').unwrap();
            let output = folder.output("egisel", &command.split(' ').collect::<Vec<_>>());
            let printed = text(&output.stderr) + &text(&output.stdout);
            let mut lines = printed.lines().map(essence);
            for line in expected.lines().map(essence).filter(|&line| line != "...") {
                assert!(lines.any(|it| it == line), "egisel {command} lacks `{line}`:\n{printed}");
            }
            commands += 1;
        }
    }
    assert!(commands >= 4);
}

#[test]
fn discovery_prints_a_rule_that_shortens_the_code() {
    let folder = Folder::new();
    folder.write(
        "k.ll",
        "define i32 @halve_bytes(i32 %a) {
           %half = lshr i32 %a, 1
           %bytes = and i32 %half, 2139062143
           ret i32 %bytes
         }",
    );
    folder.write("found.rules", folder.run("egisel discover k.ll --mcpu gfx900 --timeout 600"));
    let listing = folder.run("egisel compile k.ll --mcpu gfx900 --rules found.rules");
    assert!(listing.contains("v_lerp_u8") && !listing.contains("v_and_b32"), "{listing}");
}

#[test]
fn discovery_reaches_floats_halves_and_modifiers() {
    let folder = Folder::new();
    folder.write(
        "k.ll",
        "define half @negated_ceiling(half %a) {
           %up = call half @llvm.ceil.f16(half %a)
           %negated = fneg half %up
           ret half %negated
         }
         define i32 @high_less(i32 %a, i32 %b) {
           %high = lshr i32 %a, 16
           %difference = sub i32 %high, %b
           ret i32 %difference
         }",
    );
    let found = folder.run("egisel discover k.ll --mcpu gfx900 --timeout 600");
    folder.write("found.rules", found);
    let listing = folder.run("egisel compile k.ll --mcpu gfx900 --rules found.rules");
    assert!(listing.contains("_u32_sdwa") && listing.contains("v_floor_f16"), "{listing}");
}
