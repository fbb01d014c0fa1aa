//! Finds the parts of a guard that stop a match.

use egg::Id;
use egisel_isa::{Feature, Property};
use egisel_rule_lang::RuleId;
use egisel_rule_lang::expr::{MODE_BITS, Machine, Node, Prim};
use egisel_rule_lang::known_bits::{AbstractInterpreter, KnownBits};

use super::pattern::Found;
use super::show::{list, number};
use super::trace::Trace;

/// Deeper parts of a condition are left out.
const DEEPEST: u32 = 5;

impl Trace<'_, '_> {
    /// A sentence for each of the guard's conditions that is not known to hold.
    pub fn unmet(&self, rule: RuleId, found: &Found, root: Id) -> Vec<String> {
        let Some(guard) = self.subject.rules.rule(rule).guard else { return Vec::new() };
        let nodes = self.subject.rules.nodes(guard);
        let input = |input: &Node| {
            let class = self.data(found.classes[input.value as usize].unwrap_or(root));
            let truth = match input.prim {
                Prim::Uniform => !class.divergent,
                Prim::Constant => class.known.constant().is_some(),
                Prim::SingleUse => class.uses <= 1,
                _ => return class.known,
            };
            KnownBits::exactly(truth.into(), 1)
        };
        let mut interpreter = AbstractInterpreter::default();
        let mut machine = self.graph.classes.analysis.machine;
        let access =
            self.members(root).values.iter().find_map(|&value| self.subject.function.access(value));
        machine.mode |=
            u32::from(access.is_some_and(|it| it.1.is_plain())) << Machine::PLAIN_ACCESS;
        interpreter.evaluate(nodes, &machine, input);
        let values = interpreter.values();
        let (mut parts, mut unmet) = (vec![nodes.len() - 1], Vec::new());
        while let Some(part) = parts.pop() {
            let ending = match (values[part].constant(), nodes[part].prim) {
                (Some(1), _) => continue,
                (_, Prim::And) => {
                    parts.extend(nodes[part].operands().iter().rev().map(|&arg| usize::from(arg)));
                    continue;
                }
                (Some(_), _) => "is false",
                (None, _) => "is not known to hold",
            };
            unmet.push(format!("{} {ending}", self.condition(rule, nodes, part, DEEPEST)));
        }
        unmet
    }

    /// The forms that the rule was written in are gone, so this is in the primitives.
    fn condition(&self, rule: RuleId, nodes: &[Node], index: usize, depth: u32) -> String {
        let node = &nodes[index];
        let (place, variable) = (node.value as usize, || self.variable(rule, node.value as usize));
        let head = match node.prim {
            Prim::Const => return number(node.value, node.width),
            Prim::Input => return variable(),
            Prim::Feature => return format!("(feature {})", Feature::ALL[place].name()),
            Prim::Target => return format!("(target {})", Property::ALL[place].name()),
            Prim::Mode => {
                let bit = MODE_BITS.iter().find(|bit| u64::from(bit.1) == node.value);
                return format!("(mode {})", bit.map_or("?", |bit| bit.0));
            }
            Prim::Uniform => return format!("(uniform {})", variable()),
            Prim::Constant => return format!("(constant {})", variable()),
            Prim::SingleUse => return format!("(single-use {})", variable()),
            _ if depth == 0 => return "...".to_owned(),
            Prim::Eq => "=".to_owned(),
            Prim::ULt => "u<".to_owned(),
            Prim::SLt => "s<".to_owned(),
            Prim::Add => "+".to_owned(),
            Prim::Sub => "-".to_owned(),
            Prim::Mul => "*".to_owned(),
            Prim::Zext | Prim::Sext | Prim::Trunc => format!("{:?} {}", node.prim, node.width),
            prim => format!("{prim:?}"),
        };
        let operands = node.operands().iter();
        list(
            head.to_lowercase(),
            operands.map(|&a| self.condition(rule, nodes, a.into(), depth - 1)),
        )
    }
}
