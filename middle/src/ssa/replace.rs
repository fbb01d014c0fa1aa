//! Replacing values. A pass asks with [`Function::replace`], and applies all that it has asked for with
//! [`Function::refresh`], which simplifies again whatever that touches.

use super::function::Function;
use super::intern::Arguments;
use super::node::{NONE, Node, Op, Value};

impl Function {
    /// Asks for every use of `old` to become one of `new`, and for `old` to leave its block.
    pub fn replace(&mut self, old: Value, new: Value) {
        if old != new {
            self.replacements[old.index()] = new;
            self.any_replaced = true;
        }
    }

    pub fn is_replaced(&self, value: Value) -> bool {
        self.replacements[value.index()] != NONE
    }

    /// Follows the replacements of `value` itself, but not those of its arguments.
    pub fn current(&mut self, value: Value) -> Value {
        let mut last = value;
        while self.is_replaced(last) {
            last = self.replacements[last.index()];
        }
        let mut step = value;
        while step != last {
            step = std::mem::replace(&mut self.replacements[step.index()], last);
        }
        last
    }

    /// Applies the replacements.
    pub fn refresh(&mut self) {
        if !std::mem::take(&mut self.any_replaced) {
            return;
        }
        let mut rebuild = Rebuild::new(self);
        for id in self.block_ids() {
            let mut block = std::mem::take(&mut self[id]);
            block.phis.retain(|&mut phi| !self.is_replaced(phi));
            block.body.retain(|&mut value| !self.is_replaced(value));
            for &value in block.phis.iter().chain(&block.body) {
                for i in 0..self[value].args.len() {
                    let arg = self[value].args[i];
                    if rebuild.done[arg.index()] != arg {
                        self[value].args[i] = rebuild.value(self, arg);
                    }
                }
            }
            for value in block.terminator.values_mut() {
                *value = rebuild.value(self, *value);
            }
            self[id] = block;
        }
        self.replacements.fill(NONE);
    }
}

/// Remakes floating nodes whose arguments have been replaced.
struct Rebuild {
    /// By value: what it has become, once that is known.
    done: Vec<Value>,
    /// By value: whether what it has become is new, and looks the same to rules.
    is_alike: Vec<bool>,
    stack: Vec<Value>,
}

impl Rebuild {
    fn new(graph: &Function) -> Self {
        let mut done = vec![NONE; graph.nodes.len()];
        for ((index, args), &new) in graph.all_floating_args().zip(&graph.replacements) {
            if new == NONE && args.unwrap_or_default().iter().all(|arg| done[arg.index()] != NONE) {
                done[index] = Value(index as u32);
            }
        }
        Rebuild { done, is_alike: vec![false; graph.nodes.len()], stack: Vec::new() }
    }

    #[inline]
    fn value(&mut self, graph: &mut Function, root: Value) -> Value {
        match self.done[root.index()] {
            NONE => self.walk(graph, root),
            done => done,
        }
    }

    fn walk(&mut self, graph: &mut Function, root: Value) -> Value {
        self.stack.push(root);
        while let Some(&value) = self.stack.last() {
            let waiting = self.stack.len();
            if self.done[value.index()] == NONE {
                let replacement = graph.replacements[value.index()];
                let needs = match replacement {
                    NONE => graph.floating_args(value).unwrap_or_default(),
                    _ => std::slice::from_ref(&replacement),
                };
                for &need in needs.iter().filter(|need| self.done[need.index()] == NONE) {
                    self.stack.push(need);
                }
                if self.stack.len() > waiting {
                    continue;
                }
                (self.done[value.index()], self.is_alike[value.index()]) = match replacement {
                    NONE => self.remake(graph, value),
                    _ => self.replaced(graph, value, self.done[replacement.index()]),
                };
            }
            self.stack.pop();
        }
        self.done[root.index()]
    }

    /// Rules see as little in a word of a merged load, or in a pointer without its marker, as before.
    fn replaced(&self, graph: &Function, old: Value, new: Value) -> (Value, bool) {
        let (before, after) = (&graph[old], &graph[new]);
        let is_opaque = match (before.op, after.op) {
            (Op::Memory(..), Op::Slice(_)) => true,
            (Op::Object(_), op) => !op.floats(),
            _ => false,
        };
        (new, is_opaque && before.known == after.known)
    }

    fn remake(&self, graph: &mut Function, value: Value) -> (Value, bool) {
        let old = graph.floating_args(value).unwrap_or_default();
        let args = Arguments::new(old).map(|arg| self.done[arg.index()]);
        if *args == *old {
            return (value, false);
        }
        let is_copy =
            old.iter().all(|&arg| self.done[arg.index()] == arg || self.is_alike[arg.index()]);
        let (Node { op, bits, flags, stamp, operator, .. }, first_new) =
            (&graph[value], graph.nodes.len());
        let (op, bits, flags, is_copy) = (*op, *bits, *flags, is_copy && operator.is_some());
        graph.stamp = *stamp;
        if !is_copy {
            return (graph.make(op, bits, flags, &args), false);
        }
        let new = graph.copy(value, args);
        (new, new.index() == first_new && graph[new].op == op)
    }
}
