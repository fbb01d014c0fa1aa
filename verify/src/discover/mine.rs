//! Finds the small expressions that functions compute most often.

use egisel_middle::ssa::{BlockId, Function, Op, Pure, Terminator};
use egisel_mir::info::Input;
use egisel_rule_lang::expr::{Graph, Node, NodeId, Prim, Program};
use egisel_rule_lang::{Flags, OpId, RuleSet};
use rustc_hash::FxHashMap;

/// The most operations in one expression.
pub const MAX_OPERATIONS: usize = 5;
const MAX_VARIABLES: usize = 3;
/// How many expressions one value may offer to its user.
const MAX_OFFERED: usize = 16;

pub const VARIABLES: [&str; MAX_VARIABLES] = ["?a", "?b", "?c"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Token {
    Op(OpId),
    /// A value and its width.
    Const(u64, u16),
    /// While mining it holds a value's index, and afterwards a variable's. Then its width.
    Variable(u32, u16),
}

/// A tree of operations whose inner values have no other use, with operands before their users.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Expression {
    pub tokens: Vec<Token>,
    /// Whether it is the same in every lane, and so work for the scalar unit.
    pub uniform: bool,
}

/// Expressions, and how much each matters.
#[derive(Default)]
pub struct Census {
    pub(super) scores: FxHashMap<Expression, (f32, usize)>,
    /// Any one function, emptied, as a frame for others.
    frame: Option<Function>,
}

fn operation_count(tokens: &[Token]) -> usize {
    tokens.iter().filter(|token| matches!(token, Token::Op(_))).count()
}

/// Numbers the variables in the order of their first use, unless there are too many.
fn renumbered(tokens: &[Token]) -> Option<Vec<Token>> {
    let mut seen = Vec::new();
    let renumber = |&token| {
        let Token::Variable(value, bits) = token else { return token };
        if !seen.contains(&value) {
            seen.push(value);
        }
        Token::Variable(seen.iter().take_while(|&&it| it != value).count() as u32, bits)
    };
    let tokens = tokens.iter().map(renumber).collect();
    (1..=MAX_VARIABLES).contains(&seen.len()).then_some(tokens)
}

impl Census {
    /// Counts the expressions of one function.
    pub fn add(&mut self, set: &RuleSet, function: &Function) {
        let mut uses = vec![0u32; function.nodes.len()];
        let terminators = function.blocks.iter().flat_map(|block| block.terminator.values());
        let all_uses = function.nodes.iter().flat_map(|node| &node.args).chain(terminators);
        all_uses.for_each(|value| uses[value.index()] += 1);
        let mut offered: Vec<Vec<Vec<Token>>> = vec![Vec::new(); function.nodes.len()];
        let mut weights: FxHashMap<Expression, f32> = FxHashMap::default();
        for (block, &value) in (0..)
            .zip(&function.blocks)
            .flat_map(|(id, it)| it.body.iter().map(move |value| (BlockId(id), value)))
        {
            let node = &function.nodes[value.index()];
            let Some(op) = node.operator.filter(|&op| is_total(set, op)) else { continue };
            let mut trees = vec![Vec::new()];
            for &arg in &node.args {
                let mut choices = std::mem::take(&mut offered[arg.index()]);
                let source = &function.nodes[arg.index()];
                choices.retain(|_| source.divergent == node.divergent);
                match (source.op, source.bits) {
                    (Op::Const(constant), bits) => choices.push(vec![Token::Const(constant, bits)]),
                    (_, bits @ (16 | 32 | 64)) => {
                        choices.insert(0, vec![Token::Variable(arg.0, bits)])
                    }
                    _ => {}
                }
                let joined = trees
                    .iter()
                    .flat_map(|start| choices.iter().map(move |it| [&start[..], it].concat()));
                trees = joined.filter(|tree| operation_count(tree) < MAX_OPERATIONS).collect();
            }
            trees.iter_mut().for_each(|tree| tree.push(Token::Op(op)));
            for tokens in trees.iter().filter_map(|tree| renumbered(tree)) {
                let weight = egisel_cfg::frequency(function.loops.depth(block), 2) as f32;
                *weights.entry(Expression { tokens, uniform: !node.divergent }).or_default() +=
                    weight;
            }
            if uses[value.index()] == 1 {
                trees.sort_by_key(Vec::len);
                trees.truncate(MAX_OFFERED);
                offered[value.index()] = trees;
            }
        }
        // The root keeps one unrolled kernel from outweighing all the others.
        for (expression, weight) in weights {
            let (score, functions) = self.scores.entry(expression).or_default();
            (*score, *functions) = (*score + weight.sqrt(), *functions + 1);
        }
        self.frame.get_or_insert_with(|| function.blank());
    }

    pub(super) fn float_mode(&self) -> Option<egisel_isa::abi::FloatMode> {
        Some(self.frame.as_ref()?.info.float_mode)
    }

    /// A function that returns the expression, or chooses between two numbers if it is a condition.
    pub(super) fn function(&self, set: &RuleSet, expression: &Expression) -> Option<Function> {
        let mut function = self.frame.as_ref()?.blank();
        let result = expression.fold(set, |token, args| match token {
            Token::Const(value, bits) => function.int(bits, value),
            Token::Variable(index, bits) => {
                let [low, high] = [0, 1].map(|word| {
                    let input = match expression.uniform {
                        true => Input::WorkGroupId(((index + word) % 3) as u8),
                        false => Input::Parameter(2 * index + word),
                    };
                    function.leaf(Op::Input(input), 32)
                });
                match bits {
                    16 => function.convert(Pure::Trunc, 16, low),
                    32 => low,
                    _ => function.join_words(&[low, high]),
                }
            }
            Token::Op(op) => {
                let operation = function.operation(op);
                function.make(operation, set.operator(op).bits, Flags::NONE, &args)
            }
        });
        let words = match expression.bits(set) {
            1 => {
                let [yes, no] = [37, 58].map(|value| function.int(32, value));
                vec![function.select(result, yes, no)]
            }
            16 => vec![function.intrinsic("padded", 32, Flags::NONE, &[result])],
            32 => vec![result],
            _ => vec![function.low(result), function.high(result)],
        };
        function.terminate(BlockId::ENTRY, Terminator::Return(words));
        function.place();
        Some(function)
    }
}

/// Whether an operator has a value for all arguments, each in at most two registers.
fn is_total(set: &RuleSet, op: OpId) -> bool {
    let operator = set.operator(op);
    let fit =
        operator.args.iter().chain([&operator.bits]).all(|bits| matches!(bits, 1 | 16 | 32 | 64));
    fit && operator.defined.is_none() && operator.meaning.is_some()
}

pub fn has_floats(nodes: &[Node]) -> bool {
    nodes.iter().any(|it| {
        it.prim.reads_float() || matches!(it.prim, Prim::SignedToFloat | Prim::UnsignedToFloat)
    })
}

impl Expression {
    pub fn operations(&self) -> usize {
        operation_count(&self.tokens)
    }

    pub fn bits(&self, set: &RuleSet) -> u16 {
        if let Some(&Token::Op(root)) = self.tokens.last() { set.operator(root).bits } else { 32 }
    }

    /// The width of each variable, or 0 for one that it lacks.
    pub fn variables(&self) -> [u8; MAX_VARIABLES] {
        let mut widths = [0; MAX_VARIABLES];
        for token in &self.tokens {
            if let Token::Variable(index, bits) = *token {
                widths[index as usize] = bits as u8;
            }
        }
        widths
    }

    /// Its distinct 32-bit constants.
    pub fn constants(&self) -> Vec<u64> {
        let mut constants = Vec::new();
        for token in &self.tokens {
            if let Token::Const(value, 32) = *token
                && !constants.contains(&value)
            {
                constants.push(value);
            }
        }
        constants
    }

    /// Combines each token with what its operands gave.
    pub fn fold<T>(&self, set: &RuleSet, mut combine: impl FnMut(Token, Vec<T>) -> T) -> T {
        let mut stack = Vec::new();
        for &token in &self.tokens {
            let arity = if let Token::Op(op) = token { set.operator(op).args.len() } else { 0 };
            let operands = stack.split_off(stack.len() - arity);
            stack.push(combine(token, operands));
        }
        stack.pop().expect("an expression has a root")
    }

    pub fn program(&self, set: &RuleSet) -> Program {
        let mut graph = Graph::default();
        let root = self.fold(set, |token, args: Vec<NodeId>| match token {
            Token::Const(value, bits) => graph.constant(value, bits as u8),
            Token::Variable(index, bits) => graph.leaf(Prim::Input, index.into(), bits as u8),
            Token::Op(op) => {
                let nodes = set.nodes(
                    set.operator(op).meaning.expect("only operators with meanings are mined"),
                );
                let placed = graph.splice(nodes, |_, leaf| {
                    (leaf.prim == Prim::Input).then(|| args[leaf.value as usize])
                });
                placed[placed.len() - 1]
            }
        });
        graph.program(&[root])
    }
}
