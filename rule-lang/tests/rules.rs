//! The rule compiler, on a small made-up machine.

use egisel_rule_lang::{
    Field, InstructionSet, Kind, Port, PortKind, RuleSet, Signature, Source, Term, compile,
};

const OPERATORS: &str = "
(for (W 16 32 64)
  (operator add ((?a W) (?b W)) W :commutative (+ ?a ?b))
  (operator less ((?a W) (?b W)) 1 (u< ?a ?b)))
(for ((FROM TO) (16 32) (16 64) (32 64)) (operator zext ((?a FROM)) TO (zext TO ?a)))
(operator load ((?p 64)) 32 (load global ?p 4))
(equal add-zero (add ?x 0) ?x)";

fn machine() -> InstructionSet {
    let port = |kind, bits| Port { name: "src".into(), kind, bits, optional: false };
    let (word, mask) = (port(PortKind::Vector, 32), port(PortKind::LaneMask, 1));
    let offset = Field { name: "offset".into(), number: 7, range: -8..=7 };
    let rows = [
        ("v_add", vec![word.clone(), word.clone()], vec![word.clone(), mask.clone()], vec![]),
        ("v_addc", vec![word.clone(), word.clone(), mask], vec![word.clone()], vec![]),
        ("v_addk", vec![word.clone(), port(PortKind::Immediate, 32)], vec![word.clone()], vec![]),
        ("m_load", vec![port(PortKind::Vector, 64)], vec![word], vec![offset]),
    ];
    let signature = |(opcode, (name, operands, results, fields)): (u16, (&str, _, _, _))| {
        Signature { mnemonic: name.into(), opcode, operands, results, fields }
    };
    InstructionSet {
        instructions: (0..).zip(rows).map(signature).collect(),
        ..InstructionSet::default()
    }
}

fn rules(text: &str) -> Result<RuleSet, String> {
    let sources = [Source::new("base", OPERATORS), Source::new("mine", text)];
    let describe = |errors: Vec<egisel_rule_lang::Diagnostic>| {
        errors.iter().map(|it| it.describe(&sources) + "\n").collect()
    };
    compile(&sources, 1, &machine()).map_err(describe)
}

/// The width of each instance of the rules with a name.
fn widths(set: &RuleSet, name: &str) -> Vec<u16> {
    let named = set.rules().map(|id| set.rule(id)).filter(|rule| rule.name == name);
    named.map(|rule| set.bits(rule.pattern)).collect()
}

#[test]
fn a_rule_is_made_at_every_width_that_fits() {
    for (text, expected) in [
        ("(equal r (add ?a ?b) (add ?b ?a))", &[16, 32, 64][..]),
        ("(equal r (add.32 ?a ?b) (add ?b ?a))", &[32]),
        ("(equal r (add ?a 0x10000) ?a)", &[32, 64]),
        ("(equal r (add ?a ?b) :when (= (width ?a) 64) ?a)", &[64]),
        ("(equal r (zext (zext ?a)) (zext ?a))", &[64]),
        ("(equal r (zext.16.64 ?a) (zext (zext ?a)))", &[64]),
        ("(select r (add ?a ?b) (v_add ?a ?b))", &[16, 32]),
        ("(select r (less (add.32 ?a ?b) ?a) (result 1 (v_add ?a ?b)))", &[1]),
        ("(for ((W REST) (16 (?a ?b)) (64 (?b ?a))) (equal r (add.{W} @REST) ?a))", &[16, 64]),
    ] {
        assert_eq!(widths(&rules(text).unwrap(), "r"), expected, "{text}");
    }
}

#[test]
fn a_binding_is_one_instruction_with_two_results() {
    let set = rules(
        "(select r (add.64 ?a ?b)
           (let (((?low ?carry) (v_add (word 0 ?a) (word 0 ?b))))
             (join ?low (v_addc (word 1 ?a) (word 1 ?b) ?carry))))",
    )
    .unwrap();
    let add = set.find_operator("add", &[64, 64], 64).unwrap();
    let rule = set.rule(set.rules_for(add, Kind::Select).rules().next().unwrap());
    let Term::Join(&[low, high]) = set.term(rule.result) else { panic!("not a join") };
    let Term::Inst { opcode: 1, operands: &[_, _, carry], .. } = set.term(high) else {
        panic!("no v_addc")
    };
    assert!(matches!(set.term(carry), Term::Result(1, first) if first == low));
}

#[test]
fn a_users_rule_replaces_or_disables_by_name() {
    assert_eq!(widths(&rules("").unwrap(), "add-zero"), [16, 32, 64]);
    assert_eq!(widths(&rules("(equal add-zero (add.16 ?x 0) ?x)").unwrap(), "add-zero"), [16]);
    assert_eq!(rules("(disable add-zero)").unwrap().rule_count(), 0);
    assert_eq!(rules(OPERATORS).unwrap().rule_count(), 3);
}

#[test]
fn tables_survive_as_bytes() {
    let set = rules("(select r (load (add ?p (const ?k))) :when (u< ?k 8) (m_load ?p :offset ?k))")
        .unwrap();
    let bytes = set.to_bytes();
    assert_eq!(format!("{:?}", RuleSet::from_bytes(&bytes).unwrap()), format!("{set:?}"));
    assert!(RuleSet::from_bytes(&bytes[..bytes.len() / 2]).is_none());
}

#[test]
fn mistakes_are_named_with_their_place() {
    for (text, expected) in [
        ("(equal r (ad ?a 0) ?a)", "mine:1:11: unknown operator `ad`\n  help: did you mean `add`?"),
        (
            "(select r (add ?a ?b) (v_adk ?a ?b))",
            "unknown instruction `v_adk`\n  help: did you mean `v_add`?",
        ),
        ("(equal r (add ?a 0) ?b)", "mine:1:21: `?b` is not bound"),
        ("(equal r (add ?a 0) :when (= ?c 0) ?a)", "`?c` is not bound"),
        ("(equal r (add ?a) ?a)", "`add` takes 2 arguments, but has 1"),
        ("(equal r (add.8 ?a ?b) ?a)", "there are add.16, add.32, add.64"),
        ("(equal r (zext.32.64 ?a) ?a)", "width mismatch: expected 64 bits, found 32 bits"),
        ("(equal r (add :nsw ?a 0) ?a)", "an `equal` rule cannot use flags"),
        ("(refine r (add :nws ?a 0) ?a)", "did you mean `nsw`?"),
        ("(equal r (add ?a ?b) (v_add ?a ?b))", "the instruction `v_add` cannot stand here"),
        ("(equal r (add ?a ?b) (const (+ ?a ?b)))", "`?a` is not known until the code runs"),
        ("(equal r (add ?a ?b) :when false ?a)", "this guard is never true"),
        ("(equal r (add ?a ?b) :wen true ?a)", "did you mean `:when`?"),
        ("(equal r ?a ?a)", "a pattern starts with an operator"),
        ("(select r (add.64 ?a ?b) (v_add ?a ?b))", "takes 32 bits, but this has 64 bits"),
        ("(select r (add ?a ?b) (v_addk ?a ?b))", "must be a constant"),
        ("(select r (add ?a ?b) (v_addc ?a ?b ?a))", "takes a lane mask"),
        ("(select r (add ?a ?b) (result 2 (v_add ?a ?b)))", "an instruction that has a result 2"),
        (
            "(select r (load ?p) (m_load ?p :offset 8))",
            "8 does not fit `:offset`, which takes -8 to 7",
        ),
        ("(select r (load ?p) (m_load ?p :ofset 0))", "did you mean `offset`?"),
        ("(disable add-zer)", "did you mean `add-zero`?"),
        ("(equal r (add ?a 0) ?a) (equal r (add 0 ?a) ?a)", "two rules are named `r`"),
        ("(slect r)", "did you mean `select`?"),
        ("(version 2)", "reads version 1"),
        ("(for ((A B) (1)) (equal r (add ?a A) ?a))", "expected 2 values, found 1"),
    ] {
        let error = rules(text).err().unwrap_or_default();
        assert!(error.contains(expected), "{text}: {error}");
    }
}

#[test]
fn one_run_reports_every_error_once() {
    let error = rules("(equal a (add ?x 0) ?x\n(for (W 16 32) (equal b (sum ?x W) ?y))\n(equal c (less ?x ?x) ?x)").unwrap_err();
    let places: Vec<_> =
        error.lines().filter_map(|line| line.strip_prefix("mine:")?.split(": ").next()).collect();
    assert_eq!(places, ["1:1", "2:26", "2:36", "3:23"]);
}

#[test]
fn templates_cannot_grow_without_bound() {
    let row = "(W 1 2 3 4 5 6 7 8 9 10)";
    let text = format!("{}(version 1){}", format!("(for {row} ").repeat(12), ")".repeat(12));
    assert!(rules(&text).unwrap_err().contains("templates expand beyond the limit"));
}

#[test]
fn the_search_for_errors_ends() {
    for mistake in
        ["(equal rN (sumN ?x ?x) ?x)", "(disable rN)", "(operator oN ((?a 32)) 32 (flipN ?a))"]
    {
        let text: String = (0..1000).map(|n| mistake.replace('N', &n.to_string()) + "\n").collect();
        let error = rules(&text).unwrap_err();
        assert_eq!(error.lines().filter(|line| line.starts_with("mine:")).count(), 200, "{error}");
    }
}
