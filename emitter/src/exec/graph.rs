//! The acyclic graph that exec masking works on, in the order in which its nodes are laid out.
//!
//! Each loop gains a latch node that takes its back edges, and the function gains an end node. The
//! order is a preorder of the dominator tree with loops kept whole. A node is therefore followed
//! by everything that it dominates, and one branch can skip all of that.

use egisel_cfg::{BlockId, Tree};
use egisel_mir::{self as mir, Terminator};
use smallvec::{SmallVec, smallvec};

/// No node. It compares after every real one.
pub const NONE: usize = usize::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Block(usize),
    /// Where the lanes that go round again meet, at the end of the loop with this header.
    Latch(usize),
    End,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub role: Role,
    /// A branch's `then` comes first. A latch has none.
    pub successors: SmallVec<[usize; 2]>,
    pub predecessors: SmallVec<[usize; 2]>,
    /// It ends in a branch that may split the wave.
    pub divergent: bool,
    /// The header of the innermost loop that holds it.
    pub scope: usize,
    pub loop_depth: u32,
    /// The nearest dominator in the same loop; a header's is its preheader.
    pub anchor: usize,
    /// Every lane that passes the anchor comes here, once.
    pub rejoins: bool,
    /// For a header, its loop.
    pub heads: Option<Box<Loop>>,
}

#[derive(Clone, Debug)]
pub struct Loop {
    pub latch: usize,
    pub exits: Vec<usize>,
    /// Some lanes may have left while others go round again.
    pub divergent: bool,
}

pub fn build(function: &mir::Function) -> Vec<Node> {
    let mut nodes = nodes_of(function);
    find_anchors(&mut nodes);
    let mut nodes = renumbered(&preorder(&nodes), nodes);
    find_exits(&mut nodes);
    find_rejoins(&mut nodes);
    nodes
}

fn nodes_of(function: &mir::Function) -> Vec<Node> {
    let node = |role, scope, loop_depth| Node {
        role,
        successors: smallvec![],
        predecessors: smallvec![],
        divergent: false,
        scope,
        loop_depth,
        anchor: NONE,
        rejoins: false,
        heads: None,
    };
    let blocks = function.blocks.iter().enumerate();
    let scope = |block: &mir::Block| block.loop_header.map_or(NONE, |header| header.0 as usize);
    let mut nodes: Vec<Node> =
        blocks.clone().map(|(i, b)| node(Role::Block(i), scope(b), b.loop_depth)).collect();
    for (header, block) in blocks.clone().filter(|(i, block)| scope(block) == *i) {
        nodes[header].heads =
            Some(Box::new(Loop { latch: nodes.len(), exits: Vec::new(), divergent: false }));
        nodes.push(node(Role::Latch(header), header, block.loop_depth));
    }
    let end = nodes.len();
    nodes.push(node(Role::End, NONE, 0));
    for (from, block) in blocks {
        let targets: SmallVec<[usize; 2]> = match block.terminator {
            Terminator::Jump(target) => smallvec![target.0 as usize],
            Terminator::Branch { uniform, then, otherwise, .. } => {
                nodes[from].divergent = !uniform;
                smallvec![then.0 as usize, otherwise.0 as usize]
            }
            Terminator::Return(_) | Terminator::Unreachable => smallvec![end],
        };
        for target in targets {
            let to =
                nodes[target].heads.as_ref().filter(|_| target <= from).map_or(target, |l| l.latch);
            nodes[from].successors.push(to);
            nodes[to].predecessors.push(from);
        }
    }
    nodes
}

fn find_anchors(nodes: &mut [Node]) {
    let dominators = Tree::of_dominators(nodes.len(), |node| {
        let Node { role, predecessors, .. } = &nodes[node.index()];
        predecessors.iter().filter(move |_| *role != Role::End).map(|&from| BlockId(from as u32))
    });
    let dominator = |node: usize| dominators.parent(BlockId(node as u32)).index();
    for index in 1..nodes.len() {
        let mut anchor = dominator(index);
        while nodes[index].heads.is_none() && nodes[anchor].scope != nodes[index].scope {
            anchor = dominator(nodes[anchor].scope);
        }
        nodes[index].anchor = anchor;
    }
}

/// The smaller side of a divergent branch goes first, so that few masks wait at once.
fn preorder(nodes: &[Node]) -> Vec<usize> {
    let mut size = vec![1usize; nodes.len()];
    let blocks = nodes.iter().take_while(|node| matches!(node.role, Role::Block(_))).count();
    for index in (blocks..nodes.len()).chain((1..blocks).rev()) {
        size[nodes[index].anchor] += size[index];
    }
    let mut children: Vec<usize> = (1..nodes.len()).collect();
    children.sort_by_key(|&child| {
        let Node { anchor, ref predecessors, .. } = nodes[child];
        let is_side = child < blocks && nodes[anchor].divergent && predecessors[..] == [anchor];
        (anchor, if is_side { size[child] } else { NONE })
    });
    let mut position = vec![0; nodes.len()];
    let mut next_free = vec![1; nodes.len()];
    // Anchors are blocks, and each comes after its own anchor.
    for child in children {
        let anchor = nodes[child].anchor;
        position[child] = next_free[anchor];
        next_free[anchor] += size[child];
        next_free[child] = position[child] + 1;
    }
    position
}

fn renumbered(position: &[usize], mut nodes: Vec<Node>) -> Vec<Node> {
    let moved = |index: &mut usize| *index = position.get(*index).copied().unwrap_or(NONE);
    for node in &mut nodes {
        node.successors.iter_mut().chain(&mut node.predecessors).for_each(moved);
        moved(&mut node.scope);
        moved(&mut node.anchor);
        node.heads.iter_mut().for_each(|heads| moved(&mut heads.latch));
        if let Role::Latch(header) = &mut node.role {
            moved(header);
        }
    }
    let mut placed: Vec<(usize, Node)> = position.iter().copied().zip(nodes).collect();
    placed.sort_unstable_by_key(|(position, _)| *position);
    placed.into_iter().map(|(_, node)| node).collect()
}

/// Visits each loop round `from` that ends before `to`, innermost first.
fn for_loops_left(nodes: &mut [Node], from: usize, to: usize, mut visit: impl FnMut(&mut Loop)) {
    let mut header = nodes[from].scope;
    while let Some(heads) =
        nodes.get_mut(header).and_then(|node| node.heads.as_mut()).filter(|l| l.latch < to)
    {
        visit(heads);
        header = nodes[nodes[header].anchor].scope;
    }
}

fn find_exits(nodes: &mut [Node]) {
    for to in 0..nodes.len() {
        for edge in 0..nodes[to].predecessors.len() {
            for_loops_left(nodes, nodes[to].predecessors[edge], to, |left| {
                if left.exits.last() != Some(&to) {
                    left.exits.push(to);
                }
            });
        }
    }
}

/// Finds post-dominators, with a latch leading to its loop's exits.
fn find_rejoins(nodes: &mut [Node]) {
    let end = nodes.len() - 1;
    let mirrored = |node: usize| BlockId((end - node) as u32);
    let post_dominators = Tree::of_dominators(nodes.len(), |node| {
        let node = &nodes[end - node.index()];
        let onward = match node.role {
            Role::Latch(header) => nodes[header].heads.as_ref().map_or(&[][..], |l| &l.exits),
            _ => &node.successors,
        };
        onward.iter().copied().map(mirrored)
    });
    let mut follower: Vec<usize> =
        (0..=end).map(|node| end - post_dominators.parent(mirrored(node)).index()).collect();
    for index in (0..end).rev() {
        if nodes[index].divergent {
            for_loops_left(nodes, index, follower[index], |left| left.divergent = true);
        }
    }
    for (index, node) in nodes.iter_mut().enumerate().skip(1) {
        // No later node is among the followers that this walk passes, so it shortens their chain.
        let mut walk = follower[node.anchor];
        while walk < index {
            let next = follower[walk];
            if next < index {
                follower[walk] = follower[next];
            }
            walk = follower[walk];
        }
        follower[node.anchor] = walk;
        node.rejoins = walk == index && node.heads.is_none();
    }
}
