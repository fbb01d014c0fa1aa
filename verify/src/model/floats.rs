//! Which of an operator's values are floats.

use egisel_rule_lang::Operator;
use egisel_rule_lang::expr::{Node, NodeId, Prim};

use super::Model;

impl Model<'_> {
    pub(super) fn meaning_has(&self, operator: &Operator, test: impl Fn(Prim) -> bool) -> bool {
        operator
            .meaning
            .is_some_and(|meaning| self.set.nodes(meaning).iter().any(|node| test(node.prim)))
    }

    /// Whether the operator computes a float, as opposed to moving its bits or measuring it.
    pub(super) fn computes_float(&self, operator: &Operator) -> bool {
        use Prim::*;
        let on_value = |prim: Prim| prim.reads_float() && !matches!(prim, FNeg | FAbs);
        let measures = |prim| matches!(prim, FloatToSigned | FloatToUnsigned | FrexpExponent);
        self.meaning_has(operator, on_value) && !self.meaning_has(operator, measures)
    }

    /// Those of an operation's arguments and result that are floats.
    pub(super) fn floats_of(
        &mut self,
        operator: &Operator,
        args: &[NodeId],
        result: Option<NodeId>,
    ) -> Vec<NodeId> {
        use Prim::*;
        let mut floats = match operator.name {
            "select" => Vec::new(),
            _ if self.meaning_has(operator, |it| matches!(it, SignedToFloat | UnsignedToFloat)) => {
                Vec::new()
            }
            _ if self.meaning_has(operator, |it| it == Ldexp) => args[..1].to_vec(),
            _ => args.to_vec(),
        };
        if !self.meaning_has(operator, |it| {
            matches!(it, FloatToSigned | FloatToUnsigned | FrexpExponent)
        }) {
            floats.extend(result);
        }
        floats.retain(|&value| self.is_float_width(value));
        if self.is_packed(operator) {
            let halves = floats.into_iter().flat_map(|pair| [(pair, 0), (pair, 16)]);
            return halves.map(|(pair, low)| self.graph.extract(pair, low, 16)).collect();
        }
        floats
    }

    /// Whether a 32-bit operator works on pairs of halves.
    pub(super) fn is_packed(&self, operator: &Operator) -> bool {
        let nodes = operator.meaning.map_or(&[][..], |meaning| self.set.nodes(meaning));
        let mut widths =
            nodes.iter().filter(|node| node.prim.reads_float()).map(Node::operand_width).peekable();
        operator.bits == 32
            && operator.args.iter().all(|&bits| bits == 32)
            && widths.peek().is_some()
            && widths.all(|it| it == 16)
    }
}
