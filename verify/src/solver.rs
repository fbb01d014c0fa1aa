//! Talks to an SMT solver's process.

use std::fmt;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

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

/// z3 can deadlock in its own timer. One that is silent for twice its time-out, and this much more,
/// is replaced.
const GRACE: Duration = Duration::from_secs(20);

pub(super) struct Process {
    solver: Solver,
    timeout: Duration,
    child: Child,
    input: ChildStdin,
    lines: Receiver<io::Result<String>>,
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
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
        let mut command = Command::new(solver.name());
        let mut child =
            command.args(args.split(' ')).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            BufReader::new(output).lines().try_for_each(|line| sender.send(line))
        });
        Ok(Self { solver, timeout, child, input, lines })
    }

    /// The next line of an answer, unless the solver is stuck.
    fn line(&mut self) -> io::Result<Option<String>> {
        match self.lines.recv_timeout(self.timeout.saturating_mul(2).saturating_add(GRACE)) {
            Ok(line) => line.map(Some),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => {
                Err(io::Error::other("it ended without an answer"))
            }
        }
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
        let options = "(set-option :print-success false)\n(set-option :produce-models true)";
        let text = format!("(reset)\n{options}\n(set-logic {logic})\n{formula}\n{command}\n");
        self.input.write_all(text.as_bytes())?;
        while let Some(answer) = self.line()? {
            match answer.trim() {
                "success" | "" => {}
                "sat" => return Ok(Some(true)),
                "unsat" => return Ok(Some(false)),
                "unknown" | "timeout" => return Ok(None),
                _ => return Err(io::Error::other(answer)),
            }
        }
        *self = Self::start(self.solver, self.timeout)?;
        Ok(None)
    }

    /// The `count` inputs that satisfied the last formula, which was written from `program`.
    pub fn model(&mut self, program: &Program, count: usize) -> io::Result<Vec<u64>> {
        let mut inputs = vec![0; count];
        for node in program.nodes.iter().filter(|node| node.prim == Prim::Input) {
            self.input.write_all(format!("(get-value (x{}))\n", node.value).as_bytes())?;
            let answer = self.line()?.ok_or_else(|| io::Error::other("it gives no model"))?;
            let value = answer.split_once('#').and_then(|(_, literal)| {
                let (radix, digits) =
                    literal.trim_end().trim_end_matches(')').split_at_checked(1)?;
                u64::from_str_radix(digits, if radix == "x" { 16 } else { 2 }).ok()
            });
            inputs[node.value as usize] = value.ok_or_else(|| io::Error::other(answer))?;
        }
        Ok(inputs)
    }
}
