//! Finds the small integer expressions that functions compute most often.

use egisel_middle::ssa::{self, Block, BlockId, Function, Op, Pure, Terminator, Value};
use egisel_mir::info::Input;
use egisel_rule_lang::expr::{Graph, NodeId, Prim, Program};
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
    /// 32 bits. While mining it holds a value's index, and afterwards a variable's.
    Variable(u32),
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
    /// The flat operation of each operator that was seen, and its name if it is an intrinsic.
    operations: FxHashMap<OpId, (Op, Option<String>)>,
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
        let Token::Variable(value) = token else { return token };
        if !seen.contains(&value) {
            seen.push(value);
        }
        Token::Variable(seen.iter().take_while(|&&it| it != value).count() as u32)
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
            let Some(op) = self.operator(set, function, node) else { continue };
            let mut trees = vec![Vec::new()];
            for &arg in &node.args {
                let mut choices = std::mem::take(&mut offered[arg.index()]);
                let source = &function.nodes[arg.index()];
                choices.retain(|_| source.divergent == node.divergent);
                match (source.op, source.bits) {
                    (Op::Const(constant), bits) => choices.push(vec![Token::Const(constant, bits)]),
                    (_, 32) => choices.insert(0, vec![Token::Variable(arg.0)]),
                    _ => {}
                }
                let joined = trees
                    .iter()
                    .flat_map(|start| choices.iter().map(move |it| [&start[..], it].concat()));
                trees = joined.filter(|tree| operation_count(tree) < MAX_OPERATIONS).collect();
            }
            trees.iter_mut().for_each(|tree| tree.push(Token::Op(op)));
            for tokens in
                trees.iter().filter_map(|tree| renumbered(tree)).filter(|_| node.bits <= 32)
            {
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
        self.frame.get_or_insert_with(|| Function {
            info: function.info.clone(),
            blocks: Vec::new(),
            loops: egisel_cfg::Loops::new(1, |_| &[]),
            nodes: Vec::new(),
            accesses: Vec::new(),
            names: Vec::new(),
        });
    }

    /// The node's operator, if it is a total function of integers.
    fn operator(&mut self, set: &RuleSet, function: &Function, node: &ssa::Node) -> Option<OpId> {
        let name = match node.op {
            Op::Pure(pure) => format!("{pure:?}").to_lowercase(),
            Op::Intrinsic(name) => function.names[name.0 as usize].clone(),
            _ => return None,
        };
        let widths: Vec<_> = node.args.iter().map(|arg| function.nodes[arg.index()].bits).collect();
        let op = set.find_operator(&name, &widths, node.bits)?;
        let operator = set.operator(op);
        let on_floats = |prim: Prim| {
            prim.reads_float() || matches!(prim, Prim::SignedToFloat | Prim::UnsignedToFloat)
        };
        if operator.defined.is_some()
            || node.bits == 16
            || set.nodes(operator.meaning?).iter().any(|it| on_floats(it.prim))
        {
            return None;
        }
        self.operations
            .entry(op)
            .or_insert((node.op, matches!(node.op, Op::Intrinsic(_)).then_some(name)));
        Some(op)
    }

    /// A function that returns the expression, or chooses between two numbers if it is a condition.
    pub(super) fn function(&self, set: &RuleSet, expression: &Expression) -> Option<Function> {
        let mut function = self.frame.clone()?;
        let Function { nodes, names, .. } = &mut function;
        let mut body = Vec::new();
        let mut push = |op, bits, args: &[Value]| {
            let is_constant = matches!(op, Op::Const(_));
            let value = Value(nodes.len() as u32);
            nodes.push(ssa::Node {
                op,
                bits,
                flags: Flags::NONE,
                divergent: !expression.uniform && !is_constant,
                args: args.into(),
                range: (0, u64::MAX >> (64 - bits)),
                trailing_zeros: 0,
                pos: Default::default(),
            });
            body.extend((!is_constant).then_some(value));
            value
        };
        let mut result = expression.fold(set, |token, args| match token {
            Token::Const(value, bits) => push(Op::Const(value), bits, &[]),
            Token::Variable(index) if expression.uniform => {
                push(Op::Input(Input::WorkGroupId(index as u8)), 32, &[])
            }
            Token::Variable(index) => push(Op::Input(Input::Parameter(index)), 32, &[]),
            Token::Op(op) => {
                let (operation, name) = self.operations[&op].clone();
                let named = name.map(|name| {
                    names.push(name);
                    Op::Intrinsic(ssa::NameId(names.len() as u32 - 1))
                });
                push(named.unwrap_or(operation), set.operator(op).bits, &args)
            }
        });
        if expression.bits(set) == 1 {
            let [yes, no] = [37, 58].map(|value| push(Op::Const(value), 32, &[]));
            result = push(Op::Pure(Pure::Select), 32, &[result, yes, no]);
        }
        function.blocks.push(Block {
            predecessors: Default::default(),
            phis: Vec::new(),
            body,
            terminator: Terminator::Return(vec![result]),
        });
        Some(function)
    }
}

impl Expression {
    pub fn operations(&self) -> usize {
        operation_count(&self.tokens)
    }

    pub fn bits(&self, set: &RuleSet) -> u16 {
        if let Some(&Token::Op(root)) = self.tokens.last() { set.operator(root).bits } else { 32 }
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
            Token::Variable(index) => graph.leaf(Prim::Input, index.into(), 32),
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
