//! The names that each of many places holds, as a persistent tree: a copy costs nothing, and two
//! copies are compared or merged in the time that it takes to visit where they differ.

use std::rc::Rc;

use super::ValueWord;

const DIGIT_BITS: u32 = 3;
const FAN_OUT: usize = 1 << DIGIT_BITS;

#[derive(Clone, Default, PartialEq, Eq)]
enum Trie {
    #[default]
    Empty,
    /// Sorted.
    Leaf(Rc<[ValueWord]>),
    Branch(Rc<[Trie; FAN_OUT]>),
}

#[derive(Clone, PartialEq, Eq)]
pub struct Places {
    root: Trie,
    depth: u32,
}

fn digit(place: usize, level: u32) -> usize {
    (place >> (DIGIT_BITS * level)) % FAN_OUT
}

impl Trie {
    fn leaf(mut names: Vec<ValueWord>) -> Trie {
        names.sort_unstable();
        names.dedup();
        if names.is_empty() { Trie::Empty } else { Trie::Leaf(names.into()) }
    }

    fn names(&self) -> &[ValueWord] {
        if let Trie::Leaf(names) = self { names } else { &[] }
    }

    fn child(&self, digit: usize) -> &Trie {
        if let Trie::Branch(children) = self { &children[digit] } else { &Trie::Empty }
    }

    fn is(&self, other: &Trie) -> bool {
        match (self, other) {
            (Trie::Branch(a), Trie::Branch(b)) => Rc::ptr_eq(a, b),
            (Trie::Branch(_), _) | (_, Trie::Branch(_)) => false,
            _ => self.names() == other.names(),
        }
    }

    fn set(&mut self, place: usize, depth: u32, leaf: Trie) {
        let Some(level) = depth.checked_sub(1) else { return *self = leaf };
        let mut branch = match std::mem::take(self) {
            Trie::Branch(children) => children,
            _ => Rc::default(),
        };
        Rc::make_mut(&mut branch)[digit(place, level)].set(place, level, leaf);
        if branch.iter().any(|child| !matches!(child, Trie::Empty)) {
            *self = Trie::Branch(branch);
        }
    }

    /// Where the result equals a side, it is that side: `other` if both, which is the older.
    fn merge(
        &self,
        other: &Trie,
        depth: u32,
        both: &impl Fn(&[ValueWord], &[ValueWord]) -> Vec<ValueWord>,
    ) -> Trie {
        if self.is(other) {
            return other.clone();
        } else if depth == 0 {
            return Trie::leaf(both(self.names(), other.names()));
        }
        let children: [Trie; FAN_OUT] = std::array::from_fn(|digit| {
            self.child(digit).merge(other.child(digit), depth - 1, both)
        });
        let equals = |side: &&Trie| (0..FAN_OUT).all(|digit| children[digit].is(side.child(digit)));
        let side = [other, self, &Trie::Empty].into_iter().find(equals).cloned();
        side.unwrap_or_else(|| Trie::Branch(children.into()))
    }
}

impl Places {
    /// This many places that hold nothing.
    pub fn new(count: usize) -> Places {
        Places { root: Trie::Empty, depth: count.max(1).ilog2() / DIGIT_BITS + 1 }
    }

    pub fn get(&self, place: usize) -> &[ValueWord] {
        (0..self.depth)
            .rev()
            .fold(&self.root, |node, level| node.child(digit(place, level)))
            .names()
    }

    pub fn holds(&self, place: usize, name: ValueWord) -> bool {
        self.get(place).contains(&name)
    }

    pub fn add(&mut self, place: usize, name: ValueWord) {
        if !self.holds(place, name) {
            self.root.set(place, self.depth, Trie::leaf([self.get(place), &[name]].concat()));
        }
    }

    pub fn remove(&mut self, place: usize, name: ValueWord) {
        if self.holds(place, name) {
            let others = self.get(place).iter().copied().filter(|&held| held != name).collect();
            self.root.set(place, self.depth, Trie::leaf(others));
        }
    }

    pub fn clear(&mut self, place: usize) {
        if !self.get(place).is_empty() {
            self.root.set(place, self.depth, Trie::Empty);
        }
    }

    /// `both` gives the names of each place where the two differ.
    pub fn merge(
        &self,
        other: &Places,
        both: impl Fn(&[ValueWord], &[ValueWord]) -> Vec<ValueWord>,
    ) -> Places {
        Places { root: self.root.merge(&other.root, self.depth, &both), depth: self.depth }
    }
}
