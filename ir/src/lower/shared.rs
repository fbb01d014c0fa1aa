//! Finds the floating node that already computes something.
//!
//! A hash table of a large function misses the cache at every lookup. Most nodes read a value that
//! was made just before them, so a short list for each value is at hand. Only what does not fit in
//! those lists is hashed.

use super::graph::{NONE, Op};
use crate::flat::{Flags, Value};
use rustc_hash::FxHashMap;

/// An operator, its width, its flags, and its arguments padded with [`NONE`].
pub type Key = (Op, u16, Flags, [Value; 4]);

const LONGEST_LIST: u8 = 4;

struct Entry {
    key: Key,
    value: Value,
    before: u32,
}

#[derive(Clone, Copy, Default)]
struct List {
    last: u32,
    length: u8,
}

#[derive(Default)]
pub struct Shared {
    /// By value, the entries whose newest argument it is.
    lists: Vec<List>,
    entries: Vec<Entry>,
    others: FxHashMap<Key, Value>,
}

fn newest_argument(key: &Key) -> Option<usize> {
    key.3.iter().filter(|&&argument| argument != NONE).map(|argument| argument.index()).max()
}

impl Shared {
    pub fn with_capacity(nodes: usize) -> Self {
        let (lists, entries) = (Vec::with_capacity(nodes), Vec::with_capacity(nodes));
        Shared { lists, entries, others: FxHashMap::default() }
    }

    pub fn get(&self, key: &Key) -> Option<Value> {
        if let Some(argument) = newest_argument(key) {
            let List { mut last, length } = *self.lists.get(argument)?;
            for _ in 0..length {
                let entry = &self.entries[last as usize];
                if entry.key == *key {
                    return Some(entry.value);
                }
                last = entry.before;
            }
            if length < LONGEST_LIST {
                return None;
            }
        }
        self.others.get(key).copied()
    }

    /// Adds a key that [`Shared::get`] does not find.
    pub fn insert(&mut self, key: Key, value: Value) {
        self.lists.resize(self.lists.len().max(value.index()), List::default());
        match newest_argument(&key).map(|argument| &mut self.lists[argument]) {
            Some(list) if list.length < LONGEST_LIST => {
                self.entries.push(Entry { key, value, before: list.last });
                *list = List { last: self.entries.len() as u32 - 1, length: list.length + 1 };
            }
            _ => _ = self.others.insert(key, value),
        }
    }
}
