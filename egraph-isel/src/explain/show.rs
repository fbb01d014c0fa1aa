//! Values, patterns and tiles as text.

use egg::{Id, Language};
use egisel_middle::ssa::{self, Value};
use egisel_rule_lang::expr::{mask, sign_extend};
use egisel_rule_lang::known_bits::described_width;
use egisel_rule_lang::{Flags, RuleId, Term, TermId};

use super::trace::Trace;
use crate::cover::Piece;
use crate::node::{Node, Op};

/// Small numbers in decimal with their sign, and others in hexadecimal.
pub(super) fn number(value: u64, width: u8) -> String {
    match sign_extend(value, width) {
        _ if width == 1 => value.to_string(),
        small @ -4096..=4096 => small.to_string(),
        _ => format!("{value:#x}"),
    }
}

pub(super) fn list(head: String, items: impl Iterator<Item = String>) -> String {
    format!("({head}{})", items.map(|item| format!(" {item}")).collect::<String>())
}

fn flagged(name: String, flags: Flags) -> String {
    flags.names().fold(name, |text, flag| format!("{text} :{flag}"))
}

impl Trace<'_, '_> {
    /// What the source calls a class, or its value if that is constant.
    pub fn name(&self, class: Id) -> Option<String> {
        let data = self.data(class);
        let named = self.members(class).values.iter().find_map(|&value| {
            let pos = self.pos(value);
            (self.named[&pos] == value).then(|| (self.subject.name_at)(pos))?
        });
        data.known.constant().map(|value| number(value, described_width(data.bits))).or(named)
    }

    /// A class by its name, or else by its oldest node, spelled out `depth` levels deep.
    pub fn value(&self, class: Id, depth: u32) -> String {
        self.name(class).unwrap_or_else(|| self.node(&self.members(class).nodes[0].1, depth))
    }

    pub fn node(&self, node: &Node, depth: u32) -> String {
        match depth.checked_sub(1) {
            _ if node.is_leaf() => self.operator(node),
            Some(depth) => {
                list(self.operator(node), node.children().iter().map(|&c| self.value(c, depth)))
            }
            None => format!("({} ...)", self.operator(node)),
        }
    }

    pub fn operator(&self, node: &Node) -> String {
        let word = match node.op {
            Op::CONST => return number(node.payload(), described_width(node.bits)),
            Op::LEAF => {
                let leaf = self.source(Value(node.payload() as u32));
                return match leaf.op {
                    ssa::Op::Input(input) => format!("{input:?}"),
                    ssa::Op::Phi => "phi".to_owned(),
                    ssa::Op::Call(_) | ssa::Op::CallResult(_) => "call".to_owned(),
                    _ => self.subject.function.operator_name(leaf).unwrap_or_default().into(),
                };
            }
            Op::SLICE => return format!("slice :from {}", node.payload()),
            Op::UNDEF => "undef",
            Op::SYMBOL => "symbol",
            Op::FREEZE => "freeze",
            _ => "tuple",
        };
        let declared = node.op.declared().map(|op| self.subject.rules.spelling(op));
        flagged(declared.unwrap_or_else(|| word.to_owned()), node.flags)
    }

    /// What is known of a class, as a guard sees it.
    pub fn knowledge(&self, class: Id) -> String {
        let data = self.data(class);
        let (known, width) = (&data.known, described_width(data.bits));
        if known.constant().is_some() {
            return "constant".to_owned();
        }
        let mut parts = vec![if data.divergent { "divergent" } else { "uniform" }.to_owned()];
        if (2..=64).contains(&data.bits) {
            let ((low, high), (least, most)) = (known.unsigned, known.signed);
            parts.push(if high - low == mask(width) && most.abs_diff(least) == mask(width) {
                format!("any {width} bits")
            } else if high - low <= most.abs_diff(least) {
                format!("from {low} to {high}")
            } else {
                format!("from {least} to {most}")
            });
            if known.maybe & 1 == 0 {
                parts.push(format!("a multiple of {}", 1u64 << known.maybe.trailing_zeros()));
            }
        }
        if data.uses > 1 {
            parts.push(format!("used {} times", data.uses));
        }
        parts.join(", ")
    }

    pub fn variable(&self, rule: RuleId, slot: usize) -> String {
        let name = self.subject.rules.variables(rule).nth(slot).unwrap_or_default();
        format!("?{}", name.trim_start_matches('?'))
    }

    /// A part of a rule's left side.
    pub fn pattern(&self, rule: RuleId, term: TermId) -> String {
        let rules = self.subject.rules;
        match rules.term(term) {
            Term::Var(slot) => self.variable(rule, slot.into()),
            Term::Const(slot) => format!("(const {})", self.variable(rule, slot.into())),
            Term::Literal(value) => number(value, described_width(rules.bits(term))),
            Term::As(_, inner) => self.pattern(rule, inner),
            Term::Op { op, flags, args } => {
                let args = args.iter().map(|&arg| self.pattern(rule, arg));
                list(flagged(rules.spelling(op), flags), args)
            }
            _ => "...".to_owned(),
        }
    }

    /// A tile's instructions, and the values that they read from registers.
    pub fn code(&self, tile: u32) -> String {
        let cover = &self.selection.cover;
        let steps = cover.code(tile).iter().filter_map(|piece| match piece {
            Piece::Instruction { opcode, .. } => Some(opcode.to_string()),
            Piece::Copy => Some("copy".to_owned()),
            _ => None,
        });
        let steps = Some(steps.collect::<Vec<_>>().join(" + ")).filter(|steps| !steps.is_empty());
        let mut read = Vec::new();
        for value in cover.leaves(tile).map(|slot| self.value(cover.item(slot).class, 1)) {
            if !read.contains(&value) {
                read.push(value);
            }
        }
        let steps = steps.unwrap_or_else(|| "no instruction".to_owned());
        if read.is_empty() { steps } else { format!("{steps} on {}", read.join(", ")) }
    }
}
