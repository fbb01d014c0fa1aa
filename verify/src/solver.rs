//! Talks to an SMT solver's process.

use std::time::Duration;
use std::{fmt, io};

use easy_smt::{Context, ContextBuilder, SExpr};
use egisel_rule_lang::expr::{Prim, Program};

/// z3's own choice of tactic rewrites some easy formulas into hard ones, so this goes first.
const Z3_BLAST: &str = "(check-sat-using (then simplify ackermannize_bv simplify bit-blast sat))";
/// Over the reals no one tactic suits every formula, but one that does suit takes a moment.
const Z3_REALS: [&str; 2] = [
    "(check-sat-using (try-for (then simplify blast-term-ite (! simplify :som true) smt) 500))",
    "(check-sat-using (try-for smt 1500))",
];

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

pub(super) struct Process {
    solver: Solver,
    context: Context,
}

impl Process {
    pub fn start(solver: Solver, timeout: Duration) -> io::Result<Self> {
        let milliseconds = timeout.as_millis().max(1);
        let args = match solver {
            Solver::Z3 => format!("-smt2 -in -t:{milliseconds}"),
            Solver::Cvc5 => {
                format!("--quiet --lang=smt2 --produce-models --fp-exp --tlimit-per={milliseconds}")
            }
        };
        let context =
            ContextBuilder::new().solver(solver.name()).solver_args(args.split(' ')).build()?;
        Ok(Self { solver, context })
    }

    /// Whether a formula is satisfiable, or `None` after a time-out.
    pub fn ask(&mut self, formula: &str) -> io::Result<Option<bool>> {
        let logic = match (formula.contains("to_fp"), formula.contains(" ((_ BitVec")) {
            _ if formula.contains(" Real") => "QF_NRA",
            (true, true) => "ALL",
            (true, false) => "QF_BVFP",
            (false, true) => "QF_UFBV",
            (false, false) => "QF_BV",
        };
        let tactics = match (self.solver, logic) {
            (Solver::Z3, "QF_BV" | "QF_UFBV") => &[Z3_BLAST][..],
            (Solver::Z3, "QF_NRA") => &Z3_REALS,
            _ => &[],
        };
        for command in tactics {
            if let Some(answer) = self.check(logic, formula, command)? {
                return Ok(Some(answer));
            }
        }
        self.check(logic, formula, "(check-sat)")
    }

    /// A reset, unlike a pop, lets the solver use its fastest tactics.
    fn check(&mut self, logic: &str, formula: &str, command: &str) -> io::Result<Option<bool>> {
        let context = &mut self.context;
        let options = "(set-option :print-success false)\n(set-option :produce-models true)";
        let text = format!("(reset)\n{options}\n(set-logic {logic})\n{formula}\n{command}");
        context.raw_send(context.atom(text))?;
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

    /// The `count` inputs that satisfied the last formula, which was written from `program`.
    pub fn model(&mut self, program: &Program, count: usize) -> io::Result<Vec<u64>> {
        let context = &mut self.context;
        let read: Vec<_> = program.nodes.iter().filter(|node| node.prim == Prim::Input).collect();
        let names: Vec<SExpr> =
            read.iter().map(|node| context.atom(format!("x{}", node.value))).collect();
        let mut inputs = vec![0; count];
        for (node, (_, value)) in read.iter().zip(context.get_value(names)?) {
            inputs[node.value as usize] = context.get_u64(value).unwrap_or(0);
        }
        Ok(inputs)
    }
}
