//! Decides claims, by enumeration where they are small and by an SMT solver elsewhere.

use std::sync::Mutex;
use std::time::Duration;
use std::{fmt, io};

use easy_smt::{Context, ContextBuilder, SExpr};
use egisel_rule_lang::expr::{Node, Prim, Program};

use super::cache::{self, Cache};
use super::claim::Claim;
use super::smt::{self, Detail};
use super::{property, split};

/// Claims that read no more bits than this are tried on every input.
const SMALL_DOMAIN_BITS: u32 = 19;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Solver {
    Z3,
    Cvc5,
}

impl Solver {
    pub const ALL: [Self; 2] = [Self::Z3, Self::Cvc5];

    pub fn name(self) -> &'static str {
        match self {
            Self::Z3 => "z3",
            Self::Cvc5 => "cvc5",
        }
    }

    fn start(self, timeout: Duration) -> io::Result<Context> {
        let milliseconds = timeout.as_millis().max(1);
        let args = match self {
            Self::Z3 => format!("-smt2 -in -t:{milliseconds}"),
            Self::Cvc5 => {
                format!("--quiet --lang=smt2 --produce-models --fp-exp --tlimit-per={milliseconds}")
            }
        };
        ContextBuilder::new().solver(self.name()).solver_args(args.split(' ')).build()
    }
}

#[derive(Debug)]
pub enum SolverError {
    /// None of these is on `PATH`.
    Missing(Vec<Solver>),
    Failed(Solver, io::Error),
}

impl fmt::Display for SolverError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing(solvers) => {
                let names: Vec<_> = solvers.iter().map(|solver| solver.name()).collect();
                let (wanted, first) = (names.join(" or "), names.first().unwrap_or(&"z3"));
                write!(
                    f,
                    "proofs need {wanted} on PATH; on Debian, run `sudo apt-get install {first}`"
                )
            }
            Self::Failed(solver, error) => write!(f, "{} failed: {error}", solver.name()),
        }
    }
}

impl std::error::Error for SolverError {}

pub(super) enum Decision {
    Proved,
    Broken(Vec<u64>),
    /// The solver ran out of time, or the claim turns on a function that it does not know.
    Undecided,
}

/// A pool of solver processes, which threads may share.
pub struct Prover {
    solver: Solver,
    timeout: Duration,
    cache: Option<Cache>,
    idle: Mutex<Vec<Context>>,
}

impl Prover {
    /// Starts the first of `solvers` that is installed. `timeout` applies to each question.
    pub fn new(
        solvers: &[Solver],
        timeout: Duration,
        cache: Option<Cache>,
    ) -> Result<Self, SolverError> {
        for &solver in solvers {
            match solver.start(timeout) {
                Ok(context) => {
                    return Ok(Self { solver, timeout, cache, idle: Mutex::new(vec![context]) });
                }
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(SolverError::Failed(solver, error)),
            }
        }
        Err(SolverError::Missing(solvers.to_vec()))
    }

    pub(super) fn decide(&self, claim: &Claim) -> Result<Decision, SolverError> {
        let program = claim.program.only(&[claim.broken()]);

        // The formulas hold the rule and every definition that it uses, and nothing else.
        let proved = cache::key(&formulas(&program));
        let undecided = cache::key(&(&proved, self.solver.name(), self.timeout));
        let is_cached = |key| self.cache.as_ref().is_some_and(|cache| cache.get(key).is_some());
        if is_cached(&proved) {
            return Ok(Decision::Proved);
        }
        if is_cached(&undecided) {
            return Ok(Decision::Undecided);
        }
        let decision = match property::enumerate(claim, SMALL_DOMAIN_BITS) {
            Some(breaking) => breaking.map_or(Decision::Proved, Decision::Broken),
            None => self
                .solve(claim, &program)
                .map_err(|error| SolverError::Failed(self.solver, error))?,
        };
        match (&decision, &self.cache) {
            (Decision::Proved, Some(cache)) if program.nodes.len() > 1 => cache.put(&proved, &[]),
            (Decision::Undecided, Some(cache)) => cache.put(&undecided, &[]),
            _ => None,
        };
        Ok(decision)
    }

    fn solve(&self, claim: &Claim, program: &Program) -> io::Result<Decision> {
        let idle = self.idle.lock().expect("no thread panics with the pool").pop();
        let mut context = idle.map_or_else(|| self.solver.start(self.timeout), Ok)?;
        let mut decision = Decision::Undecided;
        if let Some(cases) = split::by_cases(claim) {
            // The first case that stays open ends the attempt, which bounds the time that it wastes.
            decision = Decision::Proved;
            for case in cases {
                decision = settle(&mut context, claim, &case)?;
                if !matches!(decision, Decision::Proved) {
                    break;
                }
            }
        }
        if let Decision::Undecided = decision {
            decision = settle(&mut context, claim, program)?;
        }
        self.idle.lock().expect("no thread panics with the pool").push(context);
        Ok(decision)
    }
}

fn formulas(program: &Program) -> Vec<String> {
    let mut both =
        [Detail::Abstract, Detail::Exact].map(|detail| smt::formula(program, detail)).to_vec();
    both.dedup();
    both
}

/// Whether `program`, which is true only of inputs that break `claim`, can be true.
fn settle(context: &mut Context, claim: &Claim, program: &Program) -> io::Result<Decision> {
    if let [Node { prim: Prim::Const, value: 0, .. }] = program.nodes[..] {
        return Ok(Decision::Proved);
    }
    for formula in formulas(program) {
        match ask(context, &formula)? {
            Some(false) => return Ok(Decision::Proved),
            Some(true) => {
                // A model of a formula with unknown functions may be no real counterexample.
                let inputs = model(context, program, claim.inputs.len())?;
                if claim.is_broken_by(&inputs) {
                    return Ok(Decision::Broken(inputs));
                }
            }
            None => {}
        }
    }
    Ok(Decision::Undecided)
}

fn send(context: &mut Context, text: &str) -> io::Result<()> {
    context.raw_send(context.atom(text))
}

/// Whether a formula is satisfiable. A reset, unlike a pop, lets the solver use its fastest tactics.
fn ask(context: &mut Context, formula: &str) -> io::Result<Option<bool>> {
    let logic = match (formula.contains("to_fp"), formula.contains(" ((_ BitVec")) {
        (true, true) => "ALL",
        (true, false) => "QF_BVFP",
        (false, true) => "QF_UFBV",
        (false, false) => "QF_BV",
    };
    let options = "(set-option :print-success false)\n(set-option :produce-models true)";
    send(context, &format!("(reset)\n{options}\n(set-logic {logic})\n{formula}\n(check-sat)"))?;
    loop {
        let answer = context.raw_recv()?;
        match context.get_atom(answer) {
            Some("success") => {}
            Some("sat") => return Ok(Some(true)),
            Some("unsat") => return Ok(Some(false)),
            Some("unknown" | "timeout") => return Ok(None),
            _ => return Err(io::Error::other(context.display(answer).to_string())),
        }
    }
}

fn model(context: &mut Context, program: &Program, count: usize) -> io::Result<Vec<u64>> {
    let read: Vec<_> = program.nodes.iter().filter(|node| node.prim == Prim::Input).collect();
    let names: Vec<SExpr> =
        read.iter().map(|node| context.atom(format!("x{}", node.value))).collect();
    let mut inputs = vec![0; count];
    for (node, (_, value)) in read.iter().zip(context.get_value(names)?) {
        inputs[node.value as usize] = context.get_u64(value).unwrap_or(0);
    }
    Ok(inputs)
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
        let mut context = Solver::Z3.start(Duration::from_secs(600)).expect("apt-get install z3");
        let mut random = Random(1);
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
                let answer = ask(&mut context, &(smt::formula(&program, detail) + &pins)).unwrap();
                assert_eq!(answer, Some(satisfiable), "{form} at {width} bits");
            }
        }
    }
}
