//! A left side, compiled for matching: its operations in preorder, each with the tests of its operands.
//!
//! A matcher finds a node for one operation after another, and backtracks. Whether a variable is
//! being bound or compared is known in advance, so going back undoes nothing.

use bytemuck::{Pod, Zeroable};

use crate::table::Run;
use crate::{Flags, MAX_ARGS, MAX_SLOTS, OpId, RuleId, RuleSet, Term, TermId, Trait};

/// One operator of a pattern.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Operation {
    tests: Run,
    /// It computes an operand of the operation that lies so many before the last.
    back: u32,
    pub op: OpId,
    flags: u16,
    operand: u8,
    is_named: u8,
    commutes: u8,
    /// For the root, the variable that names it, counted from 1.
    name: u8,
}

/// What is asked of one operand.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct OperandTest {
    /// A literal or an operator.
    wanted: u64,
    kind: u16,
    operand: u16,
    slot: u32,
}

const BIND: u16 = 0;
const BIND_CONSTANT: u16 = 1;
const SAME: u16 = 2;
const LITERAL: u16 = 3;
const OPERATOR: u16 = 4;

/// The operands of the nodes that have matched so far, the last first.
pub struct Trail<'a, T> {
    pub operands: [T; MAX_ARGS],
    pub earlier: Option<&'a Trail<'a, T>>,
}

impl Operation {
    #[inline]
    pub fn flags(&self) -> Flags {
        Flags(self.flags)
    }

    /// Whether it lies beneath a name, through which the rule reads the value as it is computed.
    #[inline]
    pub fn is_named(&self) -> bool {
        self.is_named != 0
    }

    #[inline]
    pub fn commutes(&self) -> bool {
        self.commutes != 0
    }

    /// The variable that names a root, which no test binds.
    #[inline]
    pub fn name(&self) -> Option<u8> {
        self.name.checked_sub(1)
    }

    /// The value that it must compute.
    #[inline]
    pub fn subject<T: Copy>(&self, mut trail: &Trail<T>) -> T {
        for _ in 0..self.back {
            trail = trail.earlier.expect("its user has matched");
        }
        trail.operands[usize::from(self.operand) % MAX_ARGS]
    }

    /// Tests a node's operands, and binds variables to them. `may_be` says whether an operator may
    /// compute a value.
    #[inline]
    pub fn fits<T: Copy + PartialEq>(
        &self,
        rules: &RuleSet,
        operands: &[T; MAX_ARGS],
        slots: &mut [T; MAX_SLOTS],
        constant: impl Fn(T) -> Option<u64>,
        may_be: impl Fn(T, OpId) -> bool,
    ) -> bool {
        rules.operand_tests[self.tests.range()].iter().all(|test| {
            let value = operands[usize::from(test.operand) % MAX_ARGS];
            match test.kind {
                BIND | BIND_CONSTANT => {
                    slots[test.slot as usize] = value;
                    test.kind == BIND || constant(value).is_some()
                }
                SAME => slots[test.slot as usize] == value,
                LITERAL => constant(value) == Some(test.wanted),
                _ => may_be(value, OpId(test.wanted as u16)),
            }
        })
    }
}

#[derive(Default)]
struct Builder {
    operations: Vec<Operation>,
    tests: Vec<OperandTest>,
    bound: u32,
}

impl Builder {
    /// Adds the operation that `term` is, with `place` saying where it lies, and those beneath it.
    fn add(&mut self, set: &RuleSet, term: TermId, place: Operation) {
        let (op, flags, args) = set.operation(term).expect("it has an operator");
        let (own, first_test, mut nested) = (self.operations.len(), self.tests.len(), Vec::new());
        for (operand, &arg) in args.iter().enumerate() {
            let (mut term, mut is_named) = (arg, place.is_named);
            while let Term::As(slot, inner) = set.term(term) {
                self.bind(operand, slot, BIND);
                (term, is_named) = (inner, 1);
            }
            match set.term(term) {
                Term::Var(slot) => self.bind(operand, slot, BIND),
                Term::Const(slot) => self.bind(operand, slot, BIND_CONSTANT),
                Term::Literal(value) => self.test(LITERAL, operand, 0, value),
                Term::Op { op, .. } => {
                    self.test(OPERATOR, operand, 0, op.0.into());
                    nested.push((term, operand as u8, is_named));
                }
                other => unreachable!("the parser admits no {other:?} in a pattern"),
            }
        }
        let tests =
            Run { start: first_test as u32, length: (self.tests.len() - first_test) as u32 };
        let commutes = set.operator(op).is(Trait::Commutative).into();
        self.operations.push(Operation { tests, op, flags: flags.0, commutes, ..place });
        for (term, operand, is_named) in nested {
            let back = (self.operations.len() - 1 - own) as u32;
            self.add(set, term, Operation { back, operand, is_named, ..Operation::zeroed() });
        }
    }

    fn bind(&mut self, operand: usize, slot: u8, kind: u16) {
        let is_bound = self.bound >> slot & 1 != 0;
        self.bound |= 1 << slot;
        if is_bound {
            self.test(SAME, operand, slot, 0);
        }
        if !is_bound || kind == BIND_CONSTANT {
            self.test(kind, operand, slot, 0);
        }
    }

    fn test(&mut self, kind: u16, operand: usize, slot: u8, wanted: u64) {
        self.tests.push(OperandTest { wanted, kind, operand: operand as u16, slot: slot.into() });
    }
}

impl RuleSet {
    /// The operations of a rule's left side, the root first.
    #[inline]
    pub fn operations(&self, rule: RuleId) -> &[Operation] {
        &self.operations[self.rules[rule.0 as usize].operations.range()]
    }

    pub(crate) fn compile_patterns(&mut self) {
        let mut builder = Builder::default();
        for rule in self.rules() {
            let (pattern, start) = (self.rule(rule).pattern, builder.operations.len() as u32);
            let name = if let Term::As(slot, _) = self.term(pattern) { slot + 1 } else { 0 };
            builder.bound = 0;
            builder.add(self, pattern, Operation { name, ..Operation::zeroed() });
            let length = builder.operations.len() as u32 - start;
            self.rules.to_mut()[rule.0 as usize].operations = Run { start, length };
        }
        (self.operations, self.operand_tests) = (builder.operations.into(), builder.tests.into());
    }
}
