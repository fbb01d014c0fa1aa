//! Measures the verifier by breaking rules on purpose and seeing which breaks it notices.

use egisel_rule_lang::expr::Literal;
use egisel_rule_lang::sexp::{Sexp, SexpKind};
use egisel_rule_lang::{Compiler, Flags, RuleId, RuleSet};
use rayon::prelude::*;

use crate::claim::{Caveat, Claim, Decision, fingerprint};
use crate::generate::Random;
use crate::{Prover, Settings, SolverError, Status, Unproved, verdict};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mutation {
    SwapOperands,
    Constant,
    Width,
    Signedness,
    /// Drops a guard, one part of it, or a flag.
    DropGuard,
}

impl Mutation {
    pub const ALL: [Self; 5] =
        [Self::SwapOperands, Self::Constant, Self::Width, Self::Signedness, Self::DropGuard];

    pub fn name(self) -> &'static str {
        ["operands", "constants", "widths", "signedness", "guards"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    CaughtByTests,
    CaughtByProof,
    /// The solver proved it still right.
    StillRight,
    /// The solver proved it right wherever the original is, and the original is only tested.
    AsRightAsOriginal,
    /// It passed its tests, and has no proof either way.
    Missed(Unproved),
}

/// A changed rule that still compiles, and no longer says just what the original does.
#[derive(Clone, Debug)]
pub struct Mutant {
    pub rule: String,
    pub text: String,
    pub mutation: Mutation,
    pub fate: Fate,
}

/// Each pair may stand for the other within a name.
const WIDTHS: [(&str, &str); 7] = [
    ("32", "64"),
    ("16", "32"),
    ("24", "16"),
    ("byte", "short"),
    ("dwordx2", "dword"),
    ("x3", "x4"),
    ("8", "16"),
];
const SIGNS: [(&str, &str); 22] = [
    ("u<", "s<"),
    ("u>", "s>"),
    ("zext", "sext"),
    ("lshr", "ashr"),
    ("ult", "slt"),
    ("ule", "sle"),
    ("umin", "smin"),
    ("umax", "smax"),
    ("umul", "smul"),
    ("udiv", "sdiv"),
    ("urem", "srem"),
    ("uadd", "sadd"),
    ("usub", "ssub"),
    ("_u", "_i"),
    ("-u", "-i"),
    ("ubyte", "sbyte"),
    ("ushort", "sshort"),
    ("uitofp", "sitofp"),
    ("fptoui", "fptosi"),
    ("nuw", "nsw"),
    ("lshrrev_b", "ashrrev_i"),
    ("lshr_b", "ashr_i"),
];

/// Mutates the rules that `wanted` names. Of a template's many rules, the seed picks one.
/// `settings.progress` is called once for each name.
pub fn mutate(
    set: &RuleSet,
    wanted: &[RuleId],
    settings: &Settings,
    prover: &Prover,
) -> Result<Vec<Mutant>, SolverError> {
    let (sources, isa) = (set.sources(), egisel_isa::instruction_set());
    let first_user = wanted.iter().map(|&id| set.rule(id).span.file as usize).min().unwrap_or(0);
    let compiler = Compiler::new(&sources, first_user, &isa, &Default::default());
    let mut names: Vec<_> =
        wanted.iter().map(|&id| (set.rule(id).name, set.rule(id).span)).collect();
    names.sort_unstable();
    names.dedup();
    let mut random = Random::new(settings.seed);
    let mut chosen = Vec::new();
    for (name, span) in names {
        let is_named = |form: &&Sexp| {
            form.span == span && form.list().is_some_and(|it| it[1].atom() == Some(name))
        };
        let forms: Vec<_> = compiler.rule_forms().iter().filter(is_named).collect();
        chosen
            .extend(forms.get(random.below(forms.len() as u64) as usize).map(|&form| (name, form)));
    }
    let each = chosen.par_iter().with_max_len(1).map(|&(name, form)| {
        let mutants = try_mutants(&compiler, name, form, settings, prover);
        (settings.progress)();
        mutants
    });
    Ok(each.collect::<Result<Vec<_>, _>>()?.concat())
}

fn try_mutants(
    compiler: &Compiler,
    name: &str,
    form: &Sexp,
    settings: &Settings,
    prover: &Prover,
) -> Result<Vec<Mutant>, SolverError> {
    let settings = Settings { progress: &|| {}, ..*settings };
    let compile = |form: &Sexp| compiler.compile(std::slice::from_ref(form)).ok();
    let claims = compile(form).and_then(|set| all_claims(&set)).unwrap_or_default();
    let mut original = Original { claims: &claims, seed: settings.seed, proofs: [None; 2] };
    let opaque = claims.iter().any(|claim| claim.caveat == Some(Caveat::Opaque));
    // Every rule that is right by its very form has one fingerprint, so the solver judges those.
    let trivial = claims.iter().all(|claim| claim.program.only(&[claim.broken()]).nodes.len() == 1);
    let is_respelling = |set: &RuleSet| {
        let same = |changed: Vec<Claim>| {
            changed.iter().map(fingerprint).eq(claims.iter().map(fingerprint))
        };
        !opaque && !trivial && all_claims(set).is_some_and(same)
    };
    let mut mutants = Vec::new();
    for (mutation, changed) in rule_variants(form) {
        let Some(set) = compile(&changed).filter(|set| !is_respelling(set)) else {
            continue;
        };
        let ids: Vec<_> = set.rules().collect();
        let fate = match verdict(&set, &ids, &settings, None)?.status {
            Status::Failed(_) => Fate::CaughtByTests,
            _ => fate_under_proof(&all_claims(&set).unwrap_or_default(), &mut original, prover)?,
        };
        mutants.push(Mutant { rule: name.to_owned(), text: changed.to_string(), mutation, fate });
    }
    Ok(mutants)
}

/// The rule that was changed. Only a mutant that passes its tests needs to know if it has a proof.
struct Original<'a> {
    claims: &'a [Claim],
    seed: u64,
    /// Whether it has a quick proof, and whether it has any.
    proofs: [Option<bool>; 2],
}

impl Original<'_> {
    fn is_proved(&mut self, prover: &Prover, quickly: bool) -> Result<bool, SolverError> {
        let decide = |claim| {
            if quickly { prover.decide_quickly(claim) } else { prover.decide(claim, self.seed) }
        };
        let (mut claims, known) = (self.claims.iter(), &mut self.proofs[usize::from(!quickly)]);
        while known.is_none() {
            *known = match claims.next().map(decide).transpose()? {
                None => Some(true),
                Some(Decision::Proved) => None,
                Some(_) => Some(false),
            };
        }
        Ok(*known == Some(true))
    }

    /// The claim about the same variables, for the same target if there is one.
    fn counterpart(&self, claim: &Claim) -> Option<&Claim> {
        let alike = self
            .claims
            .iter()
            .filter(|it| it.question == claim.question && it.variables().eq(claim.variables()));
        alike.min_by_key(|it| (it.target != claim.target, it.target.name != claim.target.name))
    }
}

/// The fate of a mutant that has passed its tests.
fn fate_under_proof(
    claims: &[Claim],
    original: &mut Original,
    prover: &Prover,
) -> Result<Fate, SolverError> {
    if claims.iter().any(|claim| claim.caveat == Some(Caveat::Opaque)) {
        return Ok(Fate::Missed(Unproved::Opaque));
    }
    let has_proof = original.is_proved(prover, true)?;
    let mut fate = Fate::StillRight;
    for claim in claims {
        // What the solver cannot prove of the original it will hardly prove of a mutant.
        let mut decision = Decision::Undecided;
        for is_relative in [!has_proof, has_proof] {
            decision = match (decision, original.counterpart(claim)) {
                (Decision::Undecided, _) if !is_relative => prover.decide_quickly(claim)?,
                (Decision::Undecided, Some(known)) => {
                    let decision = prover.decide_given(claim, known)?;
                    if matches!(decision, Decision::Proved) && !original.is_proved(prover, false)? {
                        fate = Fate::AsRightAsOriginal;
                    }
                    decision
                }
                (decision, _) => decision,
            };
        }
        if let Decision::Undecided = decision {
            decision = prover.search(claim, original.seed)?;
        }
        match decision {
            Decision::Proved => {}
            Decision::Broken(_) => return Ok(Fate::CaughtByProof),
            Decision::Undecided => return Ok(Fate::Missed(Unproved::of(claim))),
        }
    }
    Ok(fate)
}

fn all_claims(set: &RuleSet) -> Option<Vec<Claim>> {
    Some(
        set.rules()
            .map(|id| crate::instances::claims(set, id).ok())
            .collect::<Option<Vec<_>>>()?
            .concat(),
    )
}

fn with_items(form: &Sexp, items: &[Sexp], change: impl FnOnce(&mut Vec<Sexp>)) -> Sexp {
    let mut items = items.to_vec();
    change(&mut items);
    Sexp { span: form.span, kind: SexpKind::List(items) }
}

fn rule_variants(form: &Sexp) -> Vec<(Mutation, Sexp)> {
    let items = form.list().unwrap_or_default();
    let mut all = Vec::new();
    for place in 2..items.len() {
        match items[place - 1].atom() {
            // These say how much the rule claims, and a smaller claim is no fault.
            Some(":within" | ":where") => continue,
            Some(":when") => all.push((
                Mutation::DropGuard,
                with_items(form, items, |it| drop(it.drain(place - 1..=place))),
            )),
            _ => {}
        }
        for (mutation, part) in variants(&items[place], items[place - 1].atom() == Some(":when")) {
            all.push((mutation, with_items(form, items, |it| it[place] = part)));
        }
    }
    all
}

/// Every tree that differs from `tree` by one mutation.
fn variants(tree: &Sexp, is_guard: bool) -> Vec<(Mutation, Sexp)> {
    let Some(items) = tree.list() else {
        let atoms = atom_variants(tree.atom().unwrap_or_default()).into_iter();
        return atoms
            .map(|(mutation, atom)| {
                (mutation, Sexp { span: tree.span, kind: SexpKind::Atom(atom) })
            })
            .collect();
    };
    let mut all = Vec::new();
    let keyword = |place: usize| items[place].atom().and_then(|atom| atom.strip_prefix(':'));
    let is_flag = |place: usize| keyword(place).and_then(Flags::from_name).is_some();
    let is_operand = |&place: &usize| {
        keyword(place).is_none() && (keyword(place - 1).is_none() || is_flag(place - 1))
    };
    let operands: Vec<_> = (1..items.len()).filter(is_operand).collect();
    let is_conjunction = is_guard && items.first().and_then(Sexp::atom) == Some("and");
    if tree.form().is_some() && !is_conjunction {
        for pair in
            operands.windows(2).filter(|it| items[it[0]].to_string() != items[it[1]].to_string())
        {
            all.push((
                Mutation::SwapOperands,
                with_items(tree, items, |it| it.swap(pair[0], pair[1])),
            ));
        }
    }
    for place in 0..items.len() {
        if is_flag(place) || (is_conjunction && place > 0) {
            all.push((Mutation::DropGuard, with_items(tree, items, |it| drop(it.remove(place)))));
        }
        for (mutation, part) in variants(&items[place], is_conjunction) {
            all.push((mutation, with_items(tree, items, |it| it[place] = part)));
        }
    }
    all
}

fn atom_variants(atom: &str) -> Vec<(Mutation, String)> {
    match Literal::parse(atom) {
        Some(Literal::Integer(number)) => {
            return [number + 1, number - 1].map(|it| (Mutation::Constant, it.to_string())).into();
        }
        Some(Literal::Float(number)) => {
            let others = [-number, if number == 0.0 { 1.0 } else { number * 2.0 }].into_iter();
            return others
                .filter(|_| number.is_finite())
                .map(|it| (Mutation::Constant, format!("{it:?}")))
                .collect();
        }
        None if atom.starts_with('?') => return Vec::new(),
        None => {}
    }
    let mut all = Vec::new();
    for (mutation, pairs) in [(Mutation::Width, &WIDTHS[..]), (Mutation::Signedness, &SIGNS[..])] {
        for (from, to) in pairs.iter().flat_map(|&(a, b)| [(a, b), (b, a)]) {
            let changed = (mutation, atom.replace(from, to));
            if changed.1 != atom && !all.contains(&changed) {
                all.push(changed);
            }
        }
    }
    all
}
