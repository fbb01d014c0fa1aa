//! The floating nodes' arguments, and the search for the node that already computes something.
//!
//! A large function's nodes do not fit the cache, and most walks need only the arguments, which
//! never change. So those are kept here too, in a quarter of the space.
//!
//! A hash table would miss the cache at every lookup. Most nodes read a value that was made just
//! before them, so a short list for each value is at hand. Only what does not fit in those lists is
//! hashed.

use std::ops::Deref;

use rustc_hash::FxHashMap;

use super::{Flags, NONE, Node, Op, Value, Values};

/// Those of a floating node, padded with [`NONE`], and their number.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Arguments([Value; 4], u32);

impl Arguments {
    /// Stands for those of a node that does not float.
    const FIXED: Arguments = Arguments([NONE; 4], u32::MAX);

    #[inline]
    pub fn new(values: &[Value]) -> Self {
        assert!(values.len() <= 4);
        let padded = std::array::from_fn(|index| values.get(index).copied().unwrap_or(NONE));
        Arguments(padded, values.len() as u32)
    }

    pub fn into_values(self) -> Values {
        Values::from_buf_and_len(self.0, self.1 as usize)
    }

    pub fn map(mut self, mut each: impl FnMut(Value) -> Value) -> Self {
        self.0[..self.1 as usize].iter_mut().for_each(|value| *value = each(*value));
        self
    }

    /// Swaps the first two.
    pub fn swap(&mut self) {
        self.0.swap(0, 1);
    }

    fn newest(&self) -> Option<usize> {
        // The padding wraps round to zero.
        let after = self.0.iter().fold(0, |most, value| value.0.wrapping_add(1).max(most));
        (after as usize).checked_sub(1)
    }
}

impl Deref for Arguments {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.0[..self.1 as usize]
    }
}

/// An operator, its width, its flags and its arguments.
pub type Key = (Op, u16, Flags, Arguments);

const LONGEST_LIST: usize = 4;

#[derive(Clone, Copy)]
struct Links {
    /// The last node whose newest argument this is.
    last_user: Value,
    /// The node before this one that has the same newest argument.
    before: Value,
}

#[derive(Default)]
pub struct Shared {
    arguments: Vec<Arguments>,
    links: Vec<Links>,
    others: FxHashMap<Key, Value>,
    /// By width and value.
    pub constants: FxHashMap<(u16, u64), Value>,
}

impl Shared {
    pub fn with_capacity(nodes: usize) -> Self {
        let (arguments, links) = (Vec::with_capacity(nodes), Vec::with_capacity(nodes));
        Shared {
            arguments,
            links,
            others: Default::default(),
            constants: FxHashMap::with_capacity_and_hasher(nodes / 8, Default::default()),
        }
    }

    /// Notes the graph's next node, with its arguments if it floats.
    #[inline]
    pub fn push(&mut self, arguments: Option<Arguments>) {
        self.arguments.push(arguments.unwrap_or(Arguments::FIXED));
        self.links.push(Links { last_user: NONE, before: NONE });
    }

    #[inline]
    pub fn arguments(&self, value: Value) -> Option<&[Value]> {
        let Arguments(values, count) = &self.arguments[value.index()];
        values.get(..*count as usize)
    }

    /// Each node, with its arguments if it floats. Those are older than it is.
    #[inline]
    pub fn all(&self) -> impl DoubleEndedIterator<Item = (usize, Option<&[Value]>)> {
        self.arguments
            .iter()
            .map(|Arguments(values, count)| values.get(..*count as usize))
            .enumerate()
    }

    fn list(&self, argument: usize) -> impl Iterator<Item = Value> {
        let present = |value: Value| (value != NONE).then_some(value);
        let last = present(self.links[argument].last_user);
        std::iter::successors(last, move |value| present(self.links[value.index()].before))
    }

    pub fn get(&self, key: &Key, nodes: &[Node]) -> Option<Value> {
        if let Some(argument) = key.3.newest() {
            let mut length = 0;
            for value in self.list(argument) {
                let node = &nodes[value.index()];
                if self.arguments[value.index()] == key.3
                    && (node.op, node.bits, node.flags) == (key.0, key.1, key.2)
                {
                    return Some(value);
                }
                length += 1;
            }
            if length < LONGEST_LIST {
                return None;
            }
        }
        self.others.get(key).copied()
    }

    /// Lets [`Shared::get`] find a node, where it has found none.
    pub fn insert(&mut self, key: Key, value: Value) {
        match key.3.newest().filter(|&argument| self.list(argument).count() < LONGEST_LIST) {
            Some(argument) => {
                self.links[value.index()].before =
                    std::mem::replace(&mut self.links[argument].last_user, value);
            }
            None => _ = self.others.insert(key, value),
        }
    }
}
