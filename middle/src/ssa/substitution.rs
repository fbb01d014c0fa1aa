//! Computes floating nodes again, with other values in the place of some phis and effects.

use rustc_hash::FxHashMap;

use super::{Function, Node, Value, Values};

pub struct Substitution<'a> {
    values: FxHashMap<Value, Value>,
    /// A floating node is newer than its arguments, so none before this one can change.
    oldest: Value,
    stamp: &'a dyn Fn(u32) -> u32,
}

impl<'a> Substitution<'a> {
    pub fn new(pairs: impl IntoIterator<Item = (Value, Value)>) -> Self {
        Self::stamping(pairs, &|stamp| stamp)
    }

    /// `stamp` gives a new node its stamp, from that of the node which it copies.
    pub fn stamping(
        pairs: impl IntoIterator<Item = (Value, Value)>,
        stamp: &'a dyn Fn(u32) -> u32,
    ) -> Self {
        let mut substitution =
            Substitution { values: FxHashMap::default(), oldest: super::NONE, stamp };
        pairs.into_iter().for_each(|(old, new)| substitution.insert(old, new));
        substitution
    }

    /// Nothing that depends on `old` may have been asked for yet.
    pub fn insert(&mut self, old: Value, new: Value) {
        self.oldest = self.oldest.min(old);
        self.values.insert(old, new);
    }

    fn known(&self, graph: &Function, value: Value) -> Option<Value> {
        if value < self.oldest {
            return Some(value);
        }
        let is_leaf = || graph.floating_args(value).is_none_or(<[_]>::is_empty);
        self.values.get(&value).copied().or_else(|| is_leaf().then_some(value))
    }

    pub fn apply(&mut self, graph: &mut Function, root: Value) -> Value {
        let mut stack = Vec::new();
        loop {
            let value = stack.last().copied().unwrap_or(root);
            if let Some(known) = self.known(graph, value) {
                match stack.pop() {
                    Some(_) => continue,
                    None => return known,
                }
            }
            let (mut args, waiting) = (Values::new(), stack.len());
            for &arg in &graph[value].args {
                match self.known(graph, arg) {
                    Some(known) => args.push(known),
                    None => stack.push(arg),
                }
            }
            if stack.len() == waiting {
                let Node { op, bits, flags, stamp, .. } = graph[value];
                graph.stamp = (self.stamp)(stamp);
                let is_same = args == graph[value].args;
                let new = if is_same { value } else { graph.make(op, bits, flags, &args) };
                self.values.insert(value, new);
            }
        }
    }
}
