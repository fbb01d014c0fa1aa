//! Expressions in the shape of a rule's pattern, so that every rule about values meets a program.

use egisel_llvm_ir::FloatKind;
use egisel_rule_lang::expr::{self, Machine};
use egisel_rule_lang::{Flags, MAX_SLOTS, Rule, RuleSet, Term, TermId};

use super::generate::{Generator, Use};
use super::program::{Expr, I1, I32, I64, Kind, Ty};

const INTEGER_INSTRUCTIONS: &str = "add sub mul and or xor udiv urem sdiv srem";
const INTEGER_INTRINSICS: &str =
    "umin umax smin smax uadd.sat usub.sat sadd.sat ssub.sat fshl fshr ctpop bitreverse bswap";
const FLOAT_INSTRUCTIONS: &str = "fadd fsub fmul fdiv";
const FLOAT_INTRINSICS: &str = "fabs copysign canonicalize fma fmuladd minnum maxnum minimum \
    maximum minimumnum maximumnum floor ceil rint round sqrt";

fn is_among(words: &str, name: &str) -> bool {
    words.split(' ').any(|word| word == name)
}

fn float_type(bits: u32) -> Ty {
    Ty::float(match bits {
        16 => FloatKind::F16,
        32 => FloatKind::F32,
        _ => FloatKind::F64,
    })
}

fn as_float(value: Expr) -> Expr {
    let ty = float_type(value.ty.width());
    value.cast("bitcast", ty)
}

fn as_int(value: Expr) -> Expr {
    let ty = Ty::int(value.ty.width());
    value.cast("bitcast", ty)
}

/// The IR for one operator of the rule files, if it has a plain spelling.
fn spell(name: &str, flags: Flags, bits: u32, args: Vec<Expr>) -> Option<Expr> {
    let written = flags.without(Flags::ZERO_POISON.union(Flags::INBOUNDS));
    let written = written.names().filter(|flag| !flag.starts_with("ulp"));
    let flagged = written.fold(String::new(), |text, flag| text + " " + flag);
    let (int, float, op) = (Ty::int(bits), float_type(bits), format!("{name}{flagged}"));
    let ints: Vec<Expr> = args.iter().cloned().map(as_int).collect();
    let floats = || args.iter().cloned().map(as_float).collect::<Vec<_>>();
    let intrinsic = |ty, args| Expr::call(ty, &format!("llvm.{name}"), args);
    let extension = if name.starts_with('s') { "sext" } else { "zext" };
    let (a, b) = (ints[0].clone(), ints[ints.len() - 1].clone());
    let is_safe_divisor = matches!(&b.kind, Kind::Text(text) if text != "0" && text != "-1");
    Some(match name {
        "udiv" | "urem" | "sdiv" | "srem" if !is_safe_divisor => return None,
        _ if is_among(INTEGER_INSTRUCTIONS, name) => a.with(&op, b),
        _ if is_among(INTEGER_INTRINSICS, name) => intrinsic(int, ints),
        "shl" | "lshr" | "ashr" => a.with(&op, b.with_number("and", bits - 1).cast("zext", int)),
        "abs" | "ctlz" | "cttz" => {
            intrinsic(int, vec![a, Expr::text(I1, flags.contains(Flags::ZERO_POISON))])
        }
        "eq" | "ne" | "ult" | "ule" | "slt" | "sle" => a.compare(&format!("icmp {name}"), b),
        "select" => a.select(ints[1].clone(), b),
        "zext" | "sext" | "trunc" => a.cast(&op, int),
        "hi" => a.with_number("lshr", 32).cast("trunc", I32),
        "pack" => b.cast("zext", I64).with_number("shl", 32).with("or", a.cast("zext", I64)),
        "umul-wide" | "smul-wide" => a.cast(extension, I64).with("mul", b.cast(extension, I64)),
        "umulhi" | "smulhi" => {
            let [a, b] = [a, b].map(|factor| factor.cast(extension, Ty::int(2 * bits)));
            a.with("mul", b).with_number("lshr", bits).cast("trunc", int)
        }
        _ if is_among(FLOAT_INSTRUCTIONS, name) => as_float(a).with(&op, as_float(b)),
        _ if is_among(FLOAT_INTRINSICS, name) => {
            let list: Vec<String> = (0..args.len()).map(|index| format!("#{index}")).collect();
            Expr::op(
                float,
                format!("call{flagged} {float} @llvm.{name}({})", list.join(", ")),
                floats(),
            )
        }
        "fneg" => Expr::op(float, "fneg #0", floats()),
        "fpext" | "fptrunc" => as_float(a).cast(name, float),
        "sitofp" | "uitofp" => a.cast(name, float),
        "fptosi.sat" | "fptoui.sat" => intrinsic(int, floats()),
        _ if is_among("foeq fune fone fueq ford funo folt fole fult fule", name) => {
            as_float(a).compare(&format!("fcmp {}", &name[1..]), as_float(b))
        }
        _ => return None,
    })
}

fn literal(bits: u32, value: u64) -> Expr {
    let signed = expr::sign_extend(value, bits as u8);
    Expr::text(Ty::int(bits), if bits == 1 { signed & 1 } else { signed })
}

/// One rule on its way to an expression.
struct Instance<'a> {
    rules: &'a RuleSet,
    /// By slot: a value for which the guard holds, if one was found.
    numbers: [u64; MAX_SLOTS],
    values: [Option<Expr>; MAX_SLOTS],
    uniform_share: u8,
}

impl Generator {
    /// Stores the value of some rule's pattern. It may be poison or a NaN, so nothing reads it.
    pub fn pattern(&mut self) -> Option<()> {
        let rules = self.rules.clone();
        let about_values = |op| rules.operator(op).meaning.is_some();
        let candidates: Vec<_> = (rules.operators().filter(|&op| about_values(op)))
            .flat_map(|op| egisel_rule_lang::Kind::ALL.map(|kind| rules.rules_for(op, kind)))
            .flat_map(|sieve| sieve.rules())
            .collect();
        let rule = rules.rule(self.rng.choice(candidates)?);
        let mut instance = Instance {
            rules: &rules,
            numbers: self.numbers_for(&rules, &rule),
            values: Default::default(),
            uniform_share: self.pick(&[0, 0, 50, 100]),
        };
        let value = self.term(&mut instance, rule.pattern)?;
        self.output(if value.ty == I1 { value.cast("zext", I32) } else { value });
        Some(())
    }

    /// Looks for values that satisfy a guard. Constants are often tied to each other.
    fn numbers_for(&mut self, rules: &RuleSet, rule: &Rule) -> [u64; MAX_SLOTS] {
        let machine = Machine { features: u128::MAX, parameters: &[16; 64], mode: u32::MAX };
        let guard = rule.guard.map_or(&[][..], |guard| rules.nodes(guard));
        let (mut numbers, mut values) = ([0; MAX_SLOTS], vec![0; guard.len()]);
        for _ in 0..200 {
            for slot in 0..usize::from(rule.slots) {
                let earlier = numbers[self.rng.usize(..=slot)];
                numbers[slot] = match self.rng.u8(..8) {
                    0 => !earlier,
                    1 => 32u64.wrapping_sub(earlier),
                    2..5 => self.rng.u64(..33),
                    _ => self.int_constant(64).parse().map_or(0, i64::cast_unsigned),
                };
            }
            expr::evaluate(guard, &numbers, &machine, &mut values);
            if values.last() != Some(&0) {
                break;
            }
        }
        numbers
    }

    fn term(&mut self, instance: &mut Instance, term: TermId) -> Option<Expr> {
        let bits = u32::from(instance.rules.bits(term));
        match instance.rules.term(term) {
            Term::Literal(value) => Some(literal(bits, value)),
            Term::Var(slot) | Term::Const(slot) if instance.values[usize::from(slot)].is_some() => {
                instance.values[usize::from(slot)].clone()
            }
            Term::Const(slot) => {
                let value = literal(bits, instance.numbers[usize::from(slot)]);
                Some(instance.values[usize::from(slot)].insert(value).clone())
            }
            Term::Var(slot) if bits <= 64 => {
                self.uniform = self.chance(instance.uniform_share);
                // A value no wider than the number that was found is likely to pass the guard too.
                let needed = 64 - instance.numbers[usize::from(slot)].leading_zeros();
                let count = self.pick(&[needed.max(1), bits, bits]);
                let value = self.narrow(Ty::int(bits), count, 0);
                self.uniform = false;
                let value = self.declare(value, Use::Fixed);
                Some(instance.values[usize::from(slot)].insert(value).clone())
            }
            Term::As(slot, inner) => {
                instance.values[usize::from(slot)] = Some(self.term(instance, inner)?);
                instance.values[usize::from(slot)].clone()
            }
            Term::Op { op, flags, args } => {
                let args: Option<Vec<Expr>> =
                    args.iter().map(|&arg| self.term(instance, arg)).collect();
                spell(
                    instance.rules.operator(op).name,
                    flags,
                    bits,
                    args.filter(|it| !it.is_empty())?,
                )
            }
            _ => None,
        }
    }
}
