//! Decides claims, by enumeration where they are small and by an SMT solver elsewhere.

use std::hash::Hash;
use std::io;
use std::sync::Mutex;
use std::time::Duration;

use egisel_rule_lang::expr::{Node, Prim, Program};

use crate::cache::{self, Cache};
use crate::claim::{Claim, Decision};
use crate::property::{self, Outcome};
use crate::relative::Relative;
use crate::smt::{self, Detail};
use crate::solver::{Process, Solver, SolverError};
use crate::{arithmetic, bounds, ranges, rounding, split};

/// Claims that read no more bits than this are tried on every input.
const SMALL_DOMAIN_BITS: u32 = 19;
/// A claim with no proof gets this many more tests.
const OPEN_CLAIM_CASES: u64 = 2_000_000;
/// By how much an exhaustive run stretches the time-out.
const EXHAUSTIVE_PATIENCE: u32 = 12;
/// Raise this with each new way to a proof, so that claims remembered as undecided are tried again.
const METHODS: u32 = 1;

/// A pool of solver processes, which threads may share.
pub struct Prover {
    solver: Option<Solver>,
    timeout: Duration,
    cache: Option<Cache>,
    is_exhaustive: bool,
    idle: Mutex<Vec<Process>>,
}

impl Prover {
    pub const TIMEOUT: Duration = Duration::from_secs(5);

    /// Starts the first of `solvers` that is installed. `timeout` applies to each question.
    pub fn new(
        solvers: &[Solver],
        timeout: Duration,
        cache: Option<Cache>,
    ) -> Result<Self, SolverError> {
        for &solver in solvers {
            match Process::start(solver, timeout) {
                Ok(process) => {
                    let idle = Mutex::new(vec![process]);
                    return Ok(Self {
                        solver: Some(solver),
                        timeout,
                        cache,
                        is_exhaustive: false,
                        idle,
                    });
                }
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(SolverError::Failed(solver, error)),
            }
        }
        Err(SolverError::Missing(solvers.to_vec()))
    }

    /// One that has only the methods that need no solver, and the proofs in the cache.
    pub fn without_solver(cache: Option<Cache>) -> Self {
        Self {
            solver: None,
            timeout: Duration::ZERO,
            cache,
            is_exhaustive: false,
            idle: Mutex::default(),
        }
    }

    /// One with whichever solver can be started, and the usual time-out.
    pub fn at_hand(cache: Option<Cache>) -> Self {
        Self::new(&Solver::ALL, Self::TIMEOUT, cache.clone())
            .unwrap_or_else(|_| Self::without_solver(cache))
    }

    pub(super) fn has_solver(&self) -> bool {
        self.solver.is_some()
    }

    /// Whether to try every value of one 32-bit variable where nothing else decides. That takes minutes.
    pub fn exhaustive(self, is_exhaustive: bool) -> Self {
        Self { is_exhaustive, ..self }
    }

    pub(super) fn decide(&self, claim: &Claim, seed: u64) -> Result<Decision, SolverError> {
        match self.decide_quickly(claim)? {
            Decision::Undecided => self.search(claim, seed),
            decision => Ok(decision),
        }
    }

    pub(super) fn decide_quickly(&self, claim: &Claim) -> Result<Decision, SolverError> {
        self.decide_by(claim, |process, program| solve(process, claim, program))
    }

    /// The slower ways with a claim that the solver has left open: more tests, a count of roundings
    /// and, if asked, every input.
    ///
    /// These proofs are remembered apart, so what a run reports does not depend on earlier runs.
    pub(super) fn search(&self, claim: &Claim, seed: u64) -> Result<Decision, SolverError> {
        let program = claim.program.only(&[claim.broken()]);
        let mut decision = self.once(&(&program, seed, OPEN_CLAIM_CASES), || {
            Ok(match property::test(claim, seed, OPEN_CLAIM_CASES) {
                Outcome::Broken(inputs) => Decision::Broken(inputs),
                Outcome::Held(_) => Decision::Undecided,
            })
        })?;
        if let Decision::Undecided = decision {
            decision = self.once(&("rounding", &program), || {
                self.with_solver(|process| {
                    let ask = |it: &Program| process.ask(&smt::formula(it, Detail::Abstract));
                    let is_proved = rounding::proves(claim, &program, ask)?;
                    Ok(if is_proved { Decision::Proved } else { Decision::Undecided })
                })
            })?;
        }
        if let (Decision::Undecided, true) = (&decision, self.is_exhaustive) {
            decision = self.once(&("exhaustive", &program), || self.exhaust(claim, &program))?;
        }
        Ok(decision)
    }

    /// One variable of 64 bits has too many values to try, so it gets more of the solver's time.
    fn exhaust(&self, claim: &Claim, program: &Program) -> io::Result<Decision> {
        let mut wide = program.nodes.iter().filter(|it| it.prim == Prim::Input && it.width > 8);
        if let (Some(Node { width: 33.., .. }), None, Some(solver)) =
            (wide.next(), wide.next(), self.solver)
        {
            let mut process = Process::start(solver, self.timeout * EXHAUSTIVE_PATIENCE)?;
            // A solver that has started and then fails has crashed on the formula.
            return Ok(settle(&mut process, claim, program).unwrap_or(Decision::Undecided));
        }
        Ok(ranges::exhaust(claim, program))
    }

    /// Runs `method`, unless it is remembered to have proved `subject` or to have reached no decision.
    fn once(
        &self,
        subject: &impl Hash,
        method: impl FnOnce() -> io::Result<Decision>,
    ) -> Result<Decision, SolverError> {
        let proved = cache::key(subject);
        let undecided =
            cache::key(&(&proved, self.solver.map(Solver::name), self.timeout, METHODS));
        let is_cached = |key| self.cache.as_ref().is_some_and(|cache| cache.get(key).is_some());
        if is_cached(&proved) {
            return Ok(Decision::Proved);
        }
        if is_cached(&undecided) {
            return Ok(Decision::Undecided);
        }
        let decision = method().map_err(|error| {
            SolverError::Failed(self.solver.expect("only a solver can fail"), error)
        })?;
        match (&decision, &self.cache) {
            (Decision::Proved, Some(cache)) => cache.put(&proved, &[]),
            (Decision::Undecided, Some(cache)) => cache.put(&undecided, &[]),
            _ => None,
        };
        Ok(decision)
    }

    /// Whether `claim` holds of all inputs of which `known` does. A counterexample breaks `claim`.
    pub(super) fn decide_given(
        &self,
        claim: &Claim,
        known: &Claim,
    ) -> Result<Decision, SolverError> {
        let Some(relative) = Relative::new(claim, known) else { return Ok(Decision::Undecided) };
        self.decide_by(&relative.claim, |process, _| {
            let merged = relative
                .merged(|question| process.ask(&smt::formula(question, Detail::Abstract)))?;
            match ranges::decide(&relative.claim, &merged) {
                Decision::Undecided => settle(process, &relative.claim, &merged),
                decision => Ok(decision),
            }
        })
    }

    fn decide_by(
        &self,
        claim: &Claim,
        method: impl FnOnce(&mut Process, &Program) -> io::Result<Decision>,
    ) -> Result<Decision, SolverError> {
        let program = claim.program.only(&[claim.broken()]);
        if bounds::is_false(&program) {
            return Ok(Decision::Proved);
        }
        // The formulas hold the rule and every definition that it uses, and nothing else.
        self.once(&formulas(&program), || match property::enumerate(claim, SMALL_DOMAIN_BITS) {
            Some(breaking) => Ok(breaking.map_or(Decision::Proved, Decision::Broken)),
            None if self.solver.is_none() => Ok(ranges::decide(claim, &program)),
            None => self.with_solver(|process| method(process, &program)),
        })
    }

    fn with_solver(
        &self,
        work: impl FnOnce(&mut Process) -> io::Result<Decision>,
    ) -> io::Result<Decision> {
        let Some(solver) = self.solver else { return Ok(Decision::Undecided) };
        let start = || Process::start(solver, self.timeout);
        let idle = self.idle.lock().expect("no thread panics with the pool").pop();
        let mut process = idle.map_or_else(start, Ok)?;
        let decision = match work(&mut process) {
            Ok(decision) => decision,
            // Solvers crash on some hard formulas. One that still answers an easy one is of use.
            Err(_) => {
                process = start()?;
                process.ask("(assert false)")?;
                Decision::Undecided
            }
        };
        self.idle.lock().expect("no thread panics with the pool").push(process);
        Ok(decision)
    }
}

fn solve(process: &mut Process, claim: &Claim, program: &Program) -> io::Result<Decision> {
    let mut decision = Decision::Undecided;
    // The first case that stays open ends the attempt, which bounds the time that it wastes.
    for case in split::by_cases(claim).unwrap_or_default() {
        decision = settle(process, claim, &case)?;
        if !matches!(decision, Decision::Proved) {
            break;
        }
    }
    if let Decision::Undecided = decision {
        decision = settle(process, claim, program)?;
    }
    if let Decision::Undecided = decision {
        decision = ranges::decide(claim, program);
    }
    Ok(decision)
}

fn formulas(program: &Program) -> Vec<String> {
    let mut both =
        [Detail::Abstract, Detail::Exact].map(|detail| smt::formula(program, detail)).to_vec();
    both.dedup();
    both
}

/// Whether `program`, which is true only of inputs that break `claim`, can be true.
fn settle(process: &mut Process, claim: &Claim, program: &Program) -> io::Result<Decision> {
    if bounds::is_false(program) {
        return Ok(Decision::Proved);
    }
    let multiplies = |node: &Node| {
        use Prim::*;
        matches!(node.prim, Mul | UMulH | SMulH | UDiv | SDiv | URem | SRem)
    };
    let is_settled_by_reals = |process: &mut Process| {
        let answer = arithmetic::formula(program).map(|formula| process.ask(&formula));
        answer.transpose().map(|answer| answer == Some(Some(false)))
    };
    let reals_first = program.nodes.iter().any(multiplies);
    if reals_first && is_settled_by_reals(process)? {
        return Ok(Decision::Proved);
    }
    for formula in formulas(program) {
        match process.ask(&formula)? {
            Some(false) => return Ok(Decision::Proved),
            Some(true) => {
                // A model of a formula with unknown functions may be no real counterexample.
                let inputs = process.model(program, claim.inputs.len())?;
                if claim.is_broken_by(&inputs) {
                    return Ok(Decision::Broken(inputs));
                }
            }
            None => {}
        }
    }
    let is_proved = !reals_first && is_settled_by_reals(process)?;
    Ok(if is_proved { Decision::Proved } else { Decision::Undecided })
}

#[cfg(test)]
mod tests {
    use egisel_rule_lang::expr::{Builder, Library, Machine};
    use egisel_rule_lang::sexp;

    use super::super::generate::Random;
    use super::*;

    /// A wrong translation would prove false rules. So on edge values, the exact formula must allow
    /// only what the evaluator gives, and the abstract one must at least allow that.
    #[test]
    fn formulas_agree_with_the_evaluator() {
        let text = "(popcount a) (clz a) (ctz a) (reverse a) (* a b) (umulh a b) (smulh a b)
            (udiv a b) (sdiv a b) (urem a b) (srem a b) (shl a (zext 64 b)) (ashr a (trunc 7 b))
            (lshr a b) (umin a b) (smax a b) (s< a b) (flush a) (f= a b) (f< a b) (f<= a b) (f+ a b)
            (f- a b) (f* a b) (f/ a b) (fma a b a) (fsqrt a) (ffloor a) (fceil a) (ftrunc a) (frint a)
            (fconvert 16 a) (fconvert-toward-zero 16 a) (signed->float 16 a) (unsigned->float 32 a)
            (float->signed 32 a) (float->unsigned 16 a) (ldexp a (trunc 9 b))";
        let library = Library::default();
        let mut process =
            Process::start(Solver::Z3, Duration::from_secs(600)).expect("apt-get install z3");
        let mut random = Random::new(1);
        for (form, width) in
            sexp::read(text, 0).0.iter().flat_map(|form| [16, 32, 64].map(|it| (form, it)))
        {
            let mut builder = Builder::new(&library);
            builder.input("a", width);
            builder.input("b", width);
            let result = builder.compile(form, None);
            let program = builder.finish(&[result]).unwrap();
            let graph = &mut builder.graph;
            let mut agrees = Vec::new();
            for case in 0..6 {
                let inputs = [0; 2].map(|_| {
                    if case % 2 == 0 { random.float(width) } else { random.integer(width) }
                });
                let expected = program.run(&inputs, &Machine::default())[0];
                // The graph would fold constants, so each stands in as an input that is pinned later.
                let placed = graph.splice(&program.nodes, |graph, node| {
                    (node.prim == Prim::Input)
                        .then(|| graph.leaf(Prim::Input, inputs[node.value as usize], width))
                });
                agrees.push(graph.op_constant(Prim::Eq, placed[placed.len() - 1], expected));
            }
            let all = agrees.into_iter().reduce(|a, b| graph.op(Prim::And, &[a, b])).unwrap();
            let differs = graph.op(Prim::Not, &[all]);
            for (root, detail, satisfiable) in
                [(differs, Detail::Exact, false), (all, Detail::Abstract, true)]
            {
                let program = graph.program(&[root]);
                let pins = program.nodes.iter().filter(|node| node.prim == Prim::Input);
                let pins: String = pins
                    .map(|it| format!("(assert (= x{0} (_ bv{0} {width})))", it.value))
                    .collect();
                let answer = process.ask(&(smt::formula(&program, detail) + &pins)).unwrap();
                assert_eq!(answer, Some(satisfiable), "{form} at {width} bits");
            }
        }
    }
}
