//! Discovers rules: mines frequent expressions, searches the instruction definitions for cheaper
//! code than selection gives them, widens each find to more constants, and proves it.

mod mine;
mod repertoire;
mod search;

use egisel_isa::{Environment, Target, Unit, op};
use egisel_middle::ssa;
use egisel_mir as mir;
use egisel_rule_lang::{Compiler, RuleSet, sexp};
use rayon::prelude::*;

use crate::{Prover, Settings, SolverError, Status, cache, verdict};
pub use mine::Census;
use mine::{Expression, MAX_OPERATIONS, Token, VARIABLES};
use repertoire::Instruction;
use search::{Code, Formula};

/// The cycles of the cheapest instruction.
const FULL_RATE: u32 = 4;

/// Conditions on a constant under which a rule may hold, the widest first.
#[rustfmt::skip]
const GUARDS: [Formula<bool>; 8] = [
    ("", |_| true),
    ("(u< ?k 0x100_0000)", |k| k < 1 << 24),
    ("(u< ?k 0x1_0000)", |k| k < 1 << 16),
    ("(u< ?k 32)", |k| k < 32),
    ("(u< 0 ?k) (u< ?k 32)", |k| 0 < k && k < 32),
    ("(= (popcount ?k) 1)", u32::is_power_of_two),
    ("(= (popcount (+ ?k 1)) 1)", |k| k.wrapping_add(1).is_power_of_two()),
    ("(= (popcount (neg ?k)) 1)", |k| k.wrapping_neg().is_power_of_two()),
];

/// A proved rule that selection prefers to what it did before.
#[derive(Clone, Debug)]
pub struct Discovery {
    pub text: String,
    /// How many functions compute the expression that led to it.
    pub functions: usize,
    /// That expression's cycles before and after.
    pub cycles: [u32; 2],
}

pub struct Discoverer<'a> {
    pub set: &'a RuleSet,
    /// How many of the set's files are not a user's.
    pub built_in_files: usize,
    pub target: &'a Target,
    pub census: &'a Census,
    pub prover: &'a Prover,
    /// Instruction selection, which is the judge of what an expression costs.
    pub select: &'a (dyn Fn(&ssa::Function, &RuleSet) -> Option<mir::Function> + Sync),
    /// Called once for each expression that is searched.
    pub progress: &'a (dyn Fn() + Sync),
}

/// An expression with cheaper code, and the guard of each constant that is to be a variable.
struct Draft<'a> {
    expression: &'a Expression,
    code: Code,
    instructions: &'a [Instruction],
    guards: Vec<Option<&'static str>>,
}

impl Discoverer<'_> {
    /// Searches the `limit` expressions that matter most.
    pub fn run(&self, limit: usize) -> Result<Vec<Discovery>, SolverError> {
        let Some(float_mode) = self.census.float_mode() else { return Ok(Vec::new()) };
        let environment = Environment::new(self.target, float_mode);
        let machine = environment.machine();
        let units = [Unit::Valu, Unit::Salu]
            .map(|unit| repertoire::instructions(self.target, unit, machine.mode));
        let (sources, isa) = (self.set.sources(), egisel_isa::instruction_set());
        let compiler = Compiler::new(&sources, self.built_in_files, &isa, &Default::default());
        let mut forms = compiler.rule_forms().to_vec();
        let mut set = self.set.clone();
        let chosen = self.most_promising(limit);
        let mut discoveries = Vec::new();
        // Small expressions go first, so that a large one is searched only if it is still dear.
        for size in 1..=MAX_OPERATIONS {
            let of_size = chosen.par_iter().with_max_len(1).filter(|it| it.operations() == size);
            let drafts = of_size.filter_map(|&expression| {
                (self.progress)();
                let instructions = &units[usize::from(expression.uniform)][..];
                let (code, cycles) = search::search(
                    &set,
                    expression,
                    instructions,
                    self.cycles(&set, expression)?,
                    &machine,
                )?;
                Some((Draft { expression, code, instructions, guards: Vec::new() }, cycles))
            });
            for (draft, cycles) in drafts.collect::<Vec<_>>() {
                let expression = draft.expression;
                let Some(before) = self.cycles(&set, expression).filter(|&now| now > cycles) else {
                    continue;
                };
                let Some(text) = self.widest_proved(&compiler, draft)? else { continue };
                let with_rule = [&forms[..], &read(&text)].concat();
                let Ok(extended) = compiler.compile(&with_rule) else { continue };
                if let Some(after) =
                    self.cycles(&extended, expression).filter(|&after| after < before)
                {
                    let functions = self.census.scores[expression].1;
                    discoveries.push(Discovery { text, functions, cycles: [before, after] });
                    (forms, set) = (with_rule, extended);
                }
            }
        }
        Ok(discoveries)
    }

    /// The expressions that would save most if each took one instruction.
    fn most_promising(&self, limit: usize) -> Vec<&Expression> {
        let by_score =
            |a: &(&Expression, f32), b: &(&Expression, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(b.0));
        let mut frequent: Vec<_> =
            self.census.scores.iter().map(|(it, &(score, _))| (it, score)).collect();
        frequent.sort_by(by_score);
        frequent.truncate(limit.saturating_mul(10));
        let saving = |&(expression, score): &(_, f32)| {
            let spare =
                self.cycles(self.set, expression)?.checked_sub(FULL_RATE).filter(|&it| it > 0)?;
            // The search is less likely to shorten a long expression.
            Some((expression, score * spare as f32 / expression.operations().pow(2) as f32))
        };
        let mut costly: Vec<_> = frequent.par_iter().filter_map(saving).collect();
        costly.sort_by(by_score);
        costly.into_iter().take(limit).map(|(expression, _)| expression).collect()
    }

    /// The cycles of the code that `set` selects, without moves, which real code mostly shares.
    fn cycles(&self, set: &RuleSet, expression: &Expression) -> Option<u32> {
        let code = (self.select)(&self.census.function(set, expression)?, set)?;
        let cycles =
            code.blocks.iter().flat_map(|block| &block.instructions).map(|it| match it.op {
                mir::Op::Machine(opcode) if opcode != op::V_MOV_B32 && opcode != op::S_MOV_B32 => {
                    self.target.cycles(opcode.def()).into()
                }
                _ => 0u32,
            });
        cycles.sum::<u32>().checked_sub(if expression.bits(set) == 1 { FULL_RATE } else { 0 })
    }

    /// The rule with as many of its constants made variables as tests allow, or else as found.
    fn widest_proved(
        &self,
        compiler: &Compiler,
        mut draft: Draft,
    ) -> Result<Option<String>, SolverError> {
        let status = |text: &str, prover| {
            let Ok(set) = compiler.compile(&read(text)) else { return Ok(None) };
            Ok(Some(
                verdict(&set, &set.rules().collect::<Vec<_>>(), &Settings::default(), prover)?
                    .status,
            ))
        };
        let constants = draft.expression.constants();
        draft.guards = vec![None; constants.len()];
        let as_found = draft.text(self.set);
        for (index, &constant) in constants.iter().enumerate() {
            for (guard, _) in GUARDS.iter().filter(|(_, holds)| holds(constant as u32)) {
                draft.guards[index] = Some(guard);
                if let Some(Status::Tested(_)) = status(&draft.text(self.set), None)? {
                    break;
                }
                draft.guards[index] = None;
            }
        }
        for text in [draft.text(self.set), as_found] {
            if status(&text, Some(self.prover))? == Some(Status::Proved) {
                return Ok(Some(text));
            }
        }
        Ok(None)
    }
}

/// Parses a rule that is in no file.
fn read(text: &str) -> Vec<sexp::Sexp> {
    sexp::read(text, u32::MAX).0
}

fn literal(value: u64, bits: u16) -> String {
    match egisel_rule_lang::expr::sign_extend(value, bits as u8) {
        _ if bits == 1 => value.to_string(),
        small @ -64..=64 => small.to_string(),
        _ => format!("{value:#x}"),
    }
}

fn constant_name(index: usize) -> String {
    format!("?{}", char::from(b'k' + index as u8))
}

impl Draft<'_> {
    fn text(&self, set: &RuleSet) -> String {
        let constants = self.expression.constants();
        let mut words = Vec::new();
        let mut remaining = self.expression.operations();
        let pattern = self.expression.fold(set, |token, args: Vec<String>| match token {
            Token::Variable(index, _) => VARIABLES[index as usize].to_owned(),
            Token::Const(value, bits) => {
                match constants.iter().position(|&it| bits == 32 && it == value) {
                    Some(index) if self.guards[index].is_some() => {
                        format!("(const {})", constant_name(index))
                    }
                    _ => literal(value, bits),
                }
            }
            Token::Op(op) => {
                let operator = set.operator(op);
                remaining -= 1;
                words.push(operator.name);
                let is_evident = remaining > 0
                    && operator.bits == 32
                    && operator.args.iter().all(|&bits| bits == 32);
                let head = if is_evident { operator.name.to_owned() } else { set.spelling(op) };
                format!("({head} {})", args.join(" "))
            }
        });
        let guards = self
            .guards
            .iter()
            .enumerate()
            .filter(|(_, guard)| guard.is_some_and(|it| !it.is_empty()));
        let guards: Vec<_> = guards
            .filter_map(|(at, guard)| Some((*guard)?.replace("?k", &constant_name(at))))
            .collect();
        let clause = match guards.join(" ") {
            all if all.is_empty() => all,
            all if all.contains(") (") => format!("\n  :when (and {all})"),
            one => format!("\n  :when {one}"),
        };
        let unit = if self.expression.uniform { 's' } else { 'v' };
        let name = format!("{unit}-{}-{}", words.join("-"), &cache::key(&pattern)[..3]);
        format!("(select {name} {pattern}{clause}\n  {})", self.code_text(&self.code))
    }

    fn code_text(&self, code: &Code) -> String {
        match code {
            Code::Variable(index) => VARIABLES[*index].to_owned(),
            Code::Part(index, operator, ..) => format!("({operator} {})", VARIABLES[*index]),
            &Code::Literal(value, bits) => literal(value, bits),
            &Code::Constant(_, Some((index, formula))) if self.guards[index].is_some() => {
                let value = formula.replace("?k", &constant_name(index));
                if formula == "?k" { value } else { format!("(const {value})") }
            }
            &Code::Constant(value, _) => literal(value, 32),
            Code::Instruction(index, operands) => {
                let operands: Vec<_> =
                    operands.iter().map(|operand| self.code_text(operand)).collect();
                let Instruction { opcode, modifier, .. } = &self.instructions[*index];
                let modifier = modifier.map(|(field, value)| format!(" :{} {value}", field.name()));
                format!("({opcode} {}{})", operands.join(" "), modifier.unwrap_or_default())
            }
        }
    }
}
