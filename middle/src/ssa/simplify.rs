//! Makes floating nodes, each in its simplest form.
//!
//! No arithmetic is written here. Constants fold by the operators' meanings, and identities are
//! rules. What is left concerns the operators that rules cannot name.

use egisel_isa::abi::STACK_ALIGN;
use egisel_mir::info::Input;
use egisel_rule_lang::expr::{self, Prim};
use egisel_rule_lang::known_bits::{KnownBits, described_width};
use egisel_rule_lang::{Flags, MAX_ARGS, OpId, Outline, Rule, RuleId, Term, TermId, Trait};

use smallvec::SmallVec;

use super::function::Function;
use super::intern::{Arguments, Key};
use super::matcher::Bindings;
use super::node::{NONE, Node, Op, PRIVATE_LIMIT, Pure, Value, Values};

/// The most rules that one node sets off, so that rules which undo each other end too.
const FUEL: u32 = 32;

impl Function {
    /// The one floating node that computes this.
    pub fn make(&mut self, op: Op, bits: u16, flags: Flags, args: &[Value]) -> Value {
        if let Op::Const(number) = op {
            return self.int(bits, number);
        }
        let mut args = Arguments::new(args);
        if matches!(op, Op::Pure(pure) if pure.commutes()) && self.constant(args[0]).is_some() {
            args.swap();
        }
        let key = (op, bits, flags, args);
        let args = &args[..];
        if let Some(simpler) = self.fold_structure(op, bits, args) {
            return simpler;
        }
        if let Some(value) = self.floating.get(&key, &self.nodes) {
            return value;
        }
        let operator = self.find_operator(op, bits, args);
        let known = self.describe(op, operator, bits, args);
        if let Some(number) = known.constant() {
            return self.int(bits, number);
        }
        if let Some(simpler) = operator.and_then(|op| self.rewrite(op, flags, args, &known)) {
            return simpler;
        }
        self.intern(key, operator, known)
    }

    /// A node like `old`, with arguments in which no rule can see more than in its own.
    pub(super) fn copy(&mut self, old: Value, args: Arguments) -> Value {
        let Node { op, bits, flags, operator, known, .. } = self[old];
        let key = (op, bits, flags, args);
        let existing =
            self.fold_structure(op, bits, &args).or_else(|| self.floating.get(&key, &self.nodes));
        existing.unwrap_or_else(|| self.intern(key, operator, known))
    }

    #[inline]
    fn intern(&mut self, key: Key, operator: Option<OpId>, known: KnownBits) -> Value {
        let value = self.push(key.0, key.1, &key.3);
        let tells_apart = operator
            .map_or(matches!(key.0, Op::Input(input) if input.is_per_lane()), |op| {
                self.rules.operator(op).is(Trait::PerLane)
            });
        let node = &mut self[value];
        (node.operator, node.flags, node.known) = (operator, key.2, known);
        node.divergent |= tells_apart;
        self.floating.insert(key, value);
        value
    }

    /// What the rules make of an operator that stands for a question, if any of them applies.
    pub fn ask(&mut self, name: &str, args: &[Value]) -> Option<Value> {
        let op = self.question(name, args);
        self.rewrite(op, Flags::NONE, args, &KnownBits::unknown(self.rules.operator(op).bits as u8))
    }

    /// Asks one of the questions of `rules/choices.rules`. Each argument is a width and a value.
    pub fn choose(&mut self, name: &str, args: &[(u16, u64)]) -> bool {
        let values: Values = args.iter().map(|&(bits, number)| self.int(bits, number)).collect();
        let answer = self.ask(name, &values).and_then(|value| self.constant(value));
        let op = self.question(name, &values);
        answer.or(self.describe(Op::Undef, Some(op), 1, &values).constant()) == Some(1)
    }

    fn question(&self, name: &str, args: &[Value]) -> OpId {
        let fits =
            |&op: &OpId| args.iter().map(|&arg| &self[arg].bits).eq(self.rules.operator(op).args);
        self.rules.operators_named(name).find(fits).expect("the built-in rules declare it")
    }

    /// Works out again what is known of a pure operation, from what now is of its arguments.
    pub(crate) fn describe_again(&mut self, value: Value) {
        let node = &self[value];
        let (op, operator, bits, args) =
            (node.op, node.operator, node.bits, Arguments::new(&node.args));
        let known = self.describe(op, operator, bits, &args);
        self[value].known.learn(&known, described_width(bits));
    }

    fn find_operator(&mut self, op: Op, bits: u16, args: &[Value]) -> Option<OpId> {
        let (Op::Pure(_) | Op::Intrinsic(_)) = op else { return None };
        let mut widths = [0; MAX_ARGS];
        widths.iter_mut().zip(args).for_each(|(width, &arg)| *width = self[arg].bits);
        self.operators.find(&self.rules, (&self.names, &[]), op, &widths[..args.len()], bits)
    }

    fn describe(&mut self, op: Op, operator: Option<OpId>, bits: u16, args: &[Value]) -> KnownBits {
        let width = described_width(bits);
        let arg = |index: usize| self.nodes[args[index].index()].known;
        if let Some(operator) =
            operator.map(|op| self.rules.operator(op)).filter(|it| it.is(Trait::PerLane))
            && let Some(first) =
                ["amdgcn.mbcnt.lo", "amdgcn.mbcnt.hi"].iter().position(|&it| it == operator.name)
        {
            // It counts the lanes below its own, in one half of the wave.
            let lanes = u64::from((self.wave_size - 1).saturating_sub(32 * first as u32).min(32));
            return KnownBits::within(u64::MAX, arg(1).most() + lanes, width);
        }
        if let Some(operator) = operator {
            return self.interpreter.result(
                &self.rules,
                operator,
                &self.environment.machine(),
                arg,
            );
        }
        let (align, most) = match op {
            Op::Object(_) | Op::Opaque if !args.is_empty() => {
                // A constant would lose the marker.
                return Some(arg(0))
                    .filter(|known| known.constant().is_none())
                    .unwrap_or(KnownBits::unknown(width));
            }
            Op::Object(id) => (self.objects[id as usize].align.min(1 << 16), PRIVATE_LIMIT),
            Op::Input(Input::WorkItemId(axis)) => (1, self.last_id[usize::from(axis)].into()),
            Op::Input(Input::WaveId) => (1, 31),
            Op::Input(Input::KernargPointer) => (16, u64::MAX),
            Op::Input(Input::HiddenArgumentPointer) => (8, u64::MAX),
            Op::Input(Input::DispatchPointer | Input::QueuePointer) => (4, u64::MAX),
            Op::Input(Input::ArgumentBase) => (STACK_ALIGN, PRIVATE_LIMIT),
            Op::Input(Input::LdsRow) => (4, 1 << 30),
            Op::Input(Input::FrameBase) => (4, PRIVATE_LIMIT),
            _ => return KnownBits::unknown(width),
        };
        KnownBits::aligned(align, most, width)
    }

    /// What the first of the simplifying rules that applies makes of a node.
    fn rewrite(
        &mut self,
        op: OpId,
        flags: Flags,
        args: &[Value],
        root: &KnownBits,
    ) -> Option<Value> {
        if self.rules.simplifiers_for(op).is_empty() {
            return None;
        }
        let (id, bindings) = self.first_match(op, flags, args, root)?;
        let outer = self.fuel;
        self.fuel = Some(outer.unwrap_or(FUEL).checked_sub(1)?);
        if self.rewrites.last() != Some(&(id, self.stamp)) {
            self.rewrites.push((id, self.stamp));
        }
        let result = self.instantiate(self.rules.rule(id).result, &bindings, &mut SmallVec::new());
        self.fuel = outer.and(self.fuel);
        result
    }

    fn first_match(
        &mut self,
        op: OpId,
        flags: Flags,
        args: &[Value],
        root: &KnownBits,
    ) -> Option<(RuleId, Bindings)> {
        let commutes = self.rules.operator(op).is(Trait::Commutative);
        let outline = Outline::new(flags, commutes, args, |arg| {
            (self[arg].operator.map_or(0, OpId::summary_bit), self.constant(arg))
        });
        let mut interpreter = std::mem::take(&mut self.interpreter);
        let (rules, machine) = (&*self.rules, self.environment.machine());
        let found = rules.simplifiers_for(op).find_map(&outline, |candidate| {
            let holds = |bindings: &Bindings| {
                let rule = rules.rule(candidate.rule);
                let input = |input: &expr::Node| {
                    let value = bindings[input.value as usize];
                    match input.prim {
                        Prim::Input if value == NONE => *root,
                        Prim::Input => self[value].known,
                        Prim::Constant => {
                            let is_constant = value != NONE && self.constant(value).is_some();
                            KnownBits::exactly(is_constant.into(), 1)
                        }
                        // Neither divergence nor a value's users are known while it is being made.
                        _ => KnownBits::unknown(1),
                    }
                };
                interpreter.holds(rules, &rule, &machine, input) && self.may_copy(&rule, bindings)
            };
            Some((candidate.rule, self.find_match(rules, candidate.rule, flags, args, holds)?))
        });
        self.interpreter = interpreter;
        found
    }

    /// A right side may read a variable twice, and an undefined one would not be the same twice.
    fn may_copy(&self, rule: &Rule, bindings: &Bindings) -> bool {
        let is_undef = |&value: &Value| value != NONE && self.is_undef(value);
        !rule.canonical || !bindings[..rule.slots.into()].iter().any(is_undef)
    }

    /// Makes a right side, unless it reads the root. `built` holds the terms that `let` may share.
    fn instantiate(
        &mut self,
        term: TermId,
        bindings: &Bindings,
        built: &mut SmallVec<[(TermId, Value); 8]>,
    ) -> Option<Value> {
        let bits = self.rules.bits(term);
        let number = match self.rules.term(term) {
            Term::Var(slot) => return Some(bindings[usize::from(slot)]).filter(|&it| it != NONE),
            Term::Literal(number) => number,
            Term::Computed(expression) => {
                let input = |slot: usize| self[bindings[slot]].known.ones;
                expr::value_of(self.rules.nodes(expression), &self.environment.machine(), input)
            }
            Term::Op { op, flags, args } => {
                if let Some(&(_, value)) = built.iter().find(|(known, _)| *known == term) {
                    return Some(value);
                }
                let mut values = Values::new();
                for arg in SmallVec::<[TermId; MAX_ARGS]>::from_slice(args) {
                    values.push(self.instantiate(arg, bindings, built)?);
                }
                let op = self.operation(op);
                let value = self.make(op, bits, flags, &values);
                built.push((term, value));
                return Some(value);
            }
            other => unreachable!("the rule checker admits no {other:?} beneath an operator"),
        };
        Some(self.int(bits, number))
    }

    /// The operation that stands for a pure operator of the rule files.
    pub fn operation(&mut self, op: OpId) -> Op {
        if let Some(&known) = self.operations.get(&op) {
            return known;
        }
        let rules = self.rules.clone();
        let name = rules.operator(op).name;
        let pure = Pure::ALL.into_iter().find(|pure| pure.name() == name);
        let found = pure.map_or_else(|| Op::Intrinsic(self.name(name)), Op::Pure);
        *self.operations.entry(op).or_insert(found)
    }

    /// Simplifies undefined values, tuples and markers.
    fn fold_structure(&mut self, op: Op, bits: u16, args: &[Value]) -> Option<Value> {
        use Pure::*;
        let &a = args.first()?;
        let source = |function: &Self, value: Value| function[value].args[0];
        match (op, self[a].op) {
            (Op::Freeze, Op::Undef) => Some(self.int(bits, 0)),
            (Op::Freeze, Op::Pure(extend @ (ZExt | SExt))) => {
                let narrow = source(self, a);
                let frozen = self.make(Op::Freeze, self[narrow].bits, Flags::NONE, &[narrow]);
                Some(self.convert(extend, bits, frozen))
            }
            (Op::Freeze | Op::Opaque, Op::Const(_)) | (Op::Opaque, Op::Undef) => Some(a),
            (Op::Freeze, Op::Freeze | Op::Input(_)) | (Op::Opaque, Op::Opaque) => Some(a),
            (Op::Unflatten(to), Op::Flatten(from)) if to == from => Some(source(self, a)),
            (Op::Pure(Select), _) if self.is_undef(args[2]) => Some(args[1]),
            (Op::Pure(Select), _) if self.is_undef(args[1]) => Some(args[2]),
            (Op::Pure(Trunc | Hi | FNeg), Op::Undef) => Some(self.leaf(Op::Undef, bits)),
            (Op::Pure(Pack), Op::Undef) if args[1] == a => Some(self.leaf(Op::Undef, bits)),
            (Op::Pure(half @ (Trunc | Hi)), Op::Slice(at)) if self[a].bits == 64 => {
                Some(self.word(source(self, a), u32::from(at) + u32::from(half == Hi)))
            }
            (Op::Pure(Pack), Op::Slice(at))
                if self[args[1]].op == Op::Slice(at + 1)
                    && source(self, a) == source(self, args[1]) =>
            {
                Some(self.make(Op::Slice(at), 64, Flags::NONE, &[source(self, a)]))
            }
            _ => None,
        }
    }
}
