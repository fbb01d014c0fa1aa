//! The names that each of many places holds, as a persistent tree: a copy costs nothing, and two
//! copies are compared or merged in the time that it takes to visit where they differ.

use std::rc::Rc;

use super::Name;

const DIGIT_BITS: u32 = 3;
const FAN_OUT: usize = 1 << DIGIT_BITS;

#[derive(Clone, Default, PartialEq, Eq)]
enum Node {
    #[default]
    Empty,
    /// Sorted.
    Leaf(Rc<[Name]>),
    Branch(Rc<[Node; FAN_OUT]>),
}

#[derive(Clone, PartialEq, Eq)]
pub struct Places {
    root: Node,
    depth: u32,
}

fn digit(place: usize, level: u32) -> usize {
    (place >> (DIGIT_BITS * level)) % FAN_OUT
}

impl Node {
    fn leaf(mut names: Vec<Name>) -> Node {
        names.sort_unstable();
        names.dedup();
        if names.is_empty() { Node::Empty } else { Node::Leaf(names.into()) }
    }

    fn names(&self) -> &[Name] {
        if let Node::Leaf(names) = self { names } else { &[] }
    }

    fn child(&self, digit: usize) -> &Node {
        if let Node::Branch(children) = self { &children[digit] } else { &Node::Empty }
    }

    fn is(&self, other: &Node) -> bool {
        match (self, other) {
            (Node::Branch(a), Node::Branch(b)) => Rc::ptr_eq(a, b),
            (Node::Branch(_), _) | (_, Node::Branch(_)) => false,
            _ => self.names() == other.names(),
        }
    }

    fn set(&mut self, place: usize, depth: u32, leaf: Node) {
        let Some(level) = depth.checked_sub(1) else { return *self = leaf };
        let mut branch = match std::mem::take(self) {
            Node::Branch(children) => children,
            _ => Rc::default(),
        };
        Rc::make_mut(&mut branch)[digit(place, level)].set(place, level, leaf);
        if branch.iter().any(|child| !matches!(child, Node::Empty)) {
            *self = Node::Branch(branch);
        }
    }

    /// Where the result equals a side, it is that side: `other` if both, which is the older.
    fn merge(
        &self,
        other: &Node,
        depth: u32,
        both: &impl Fn(&[Name], &[Name]) -> Vec<Name>,
    ) -> Node {
        if self.is(other) {
            return other.clone();
        } else if depth == 0 {
            return Node::leaf(both(self.names(), other.names()));
        }
        let children: [Node; FAN_OUT] = std::array::from_fn(|digit| {
            self.child(digit).merge(other.child(digit), depth - 1, both)
        });
        let equals = |side: &&Node| (0..FAN_OUT).all(|digit| children[digit].is(side.child(digit)));
        let side = [other, self, &Node::Empty].into_iter().find(equals).cloned();
        side.unwrap_or_else(|| Node::Branch(children.into()))
    }
}

impl Places {
    /// This many places that hold nothing.
    pub fn new(count: usize) -> Places {
        Places { root: Node::Empty, depth: count.max(1).ilog2() / DIGIT_BITS + 1 }
    }

    pub fn get(&self, place: usize) -> &[Name] {
        (0..self.depth)
            .rev()
            .fold(&self.root, |node, level| node.child(digit(place, level)))
            .names()
    }

    pub fn holds(&self, place: usize, name: Name) -> bool {
        self.get(place).contains(&name)
    }

    pub fn add(&mut self, place: usize, name: Name) {
        if !self.holds(place, name) {
            self.root.set(place, self.depth, Node::leaf([self.get(place), &[name]].concat()));
        }
    }

    pub fn remove(&mut self, place: usize, name: Name) {
        if self.holds(place, name) {
            let others = self.get(place).iter().copied().filter(|&held| held != name).collect();
            self.root.set(place, self.depth, Node::leaf(others));
        }
    }

    pub fn clear(&mut self, place: usize) {
        if !self.get(place).is_empty() {
            self.root.set(place, self.depth, Node::Empty);
        }
    }

    /// `both` gives the names of each place where the two differ.
    pub fn merge(&self, other: &Places, both: impl Fn(&[Name], &[Name]) -> Vec<Name>) -> Places {
        Places { root: self.root.merge(&other.root, self.depth, &both), depth: self.depth }
    }
}
