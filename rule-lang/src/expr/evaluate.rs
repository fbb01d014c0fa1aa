//! Runs compiled expressions, on one set of inputs or on a wave of them.

use smallvec::{SmallVec, smallvec};

use super::{Node, NodeId, Prim, mask};

/// The names that `(mode NAME)` takes, each with its bit in [`Machine::mode`].
pub const MODE_BITS: [(&str, u8); 9] = [
    ("denormals-in-32", 4),
    ("denormals-out-32", 5),
    ("denormals-in-64", 6),
    ("denormals-out-64", 7),
    ("dx10-clamp", 8),
    ("ieee", 9),
    ("dynamic-32", 10),
    ("dynamic-64", 11),
    ("plain-access", Machine::PLAIN_ACCESS),
];

/// What `feature`, `target` and `mode` read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Machine<'a> {
    /// Bit `i` stands for `Library::features[i]`.
    pub features: u128,
    /// In the order of `Library::parameters`.
    pub parameters: &'a [u64],
    /// Laid out as the hardware's MODE register, but for the bits from 10 up.
    pub mode: u32,
}

impl Machine<'_> {
    /// The bit of the mode that says that the access in hand is neither atomic nor volatile.
    pub const PLAIN_ACCESS: u8 = 12;

    /// Whether a leaf is a denormal bit that only the caller decides.
    #[inline]
    pub fn leaves_open(&self, node: &Node) -> bool {
        node.prim == Prim::Mode && node.value < 8 && self.mode >> (8 + node.value / 2) & 1 != 0
    }

    /// The value of a leaf other than an input. No hint is known to hold.
    #[inline]
    pub fn leaf(&self, node: &Node) -> u64 {
        match node.prim {
            Prim::Feature => (self.features >> node.value) as u64 & 1,
            Prim::Target => self.parameters[node.value as usize] & mask(node.width),
            Prim::Mode => u64::from(self.mode >> node.value) & 1,
            Prim::Uniform | Prim::Constant | Prim::SingleUse => 0,
            _ => node.value,
        }
    }
}

/// Computes every node into the same place of `values`, which must be at least as long.
#[inline]
pub fn evaluate(nodes: &[Node], inputs: &[u64], machine: &Machine, values: &mut [u64]) {
    for (index, node) in nodes.iter().enumerate() {
        values[index] = match node.prim {
            Prim::Input => inputs[node.value as usize] & mask(node.width),
            prim if prim.arity() == 0 => machine.leaf(node),
            _ => {
                let [a, b, c] = node.args;
                node.apply(values[a as usize], values[b as usize], values[c as usize])
            }
        };
    }
}

/// The value of an expression's last node.
#[inline]
pub fn value_of(nodes: &[Node], machine: &Machine, input: impl Fn(usize) -> u64) -> u64 {
    let leaf = |node: &Node| match node.prim {
        Prim::Input => input(node.value as usize),
        _ => machine.leaf(node),
    };
    if let [only] = nodes {
        return leaf(only);
    }
    let mut values: SmallVec<[u64; 32]> = smallvec![0; nodes.len()];
    let values = &mut values[..];
    for (index, node) in nodes.iter().enumerate() {
        let [a, b, c] = node.args;
        values[index] = match node.prim.arity() {
            0 => leaf(node),
            _ => node.apply(values[a as usize], values[b as usize], values[c as usize]),
        };
    }
    values[nodes.len() - 1]
}

/// Evaluates up to 64 lanes at once, and keeps its memory between runs.
#[derive(Clone, Debug, Default)]
pub struct Lanes {
    values: Vec<[u64; 64]>,
}

impl Lanes {
    /// Computes the first `lanes` lanes. `load` fills in the input with a given index.
    pub fn evaluate(
        &mut self,
        nodes: &[Node],
        lanes: usize,
        machine: &Machine,
        mut load: impl FnMut(usize, &mut [u64]),
    ) {
        if self.values.len() < nodes.len() {
            self.values.resize(nodes.len(), [0; 64]);
        }
        for (index, node) in nodes.iter().enumerate() {
            let (earlier, rest) = self.values.split_at_mut(index);
            let out = &mut rest[0][..lanes];
            if node.prim == Prim::Input {
                load(node.value as usize, out);
                out.iter_mut().for_each(|value| *value &= mask(node.width));
            } else if node.prim.arity() == 0 {
                out.fill(machine.leaf(node));
            } else {
                apply_to_lanes(*node, earlier, out);
            }
        }
    }

    /// A node's value in each lane of the last evaluation. Lanes beyond its count hold leftovers.
    pub fn value(&self, id: NodeId) -> &[u64; 64] {
        &self.values[id as usize]
    }
}

fn apply_to_lanes(node: Node, earlier: &[[u64; 64]], out: &mut [u64]) {
    let [a, b, c] = node.args.map(|id| &earlier[id as usize][..out.len()]);
    // The common operations each get a loop with no dispatch inside it.
    macro_rules! dispatch {
        ($($prim:ident)*) => {
            match node.prim {
                $(Prim::$prim => for lane in 0..out.len() {
                    out[lane] = node.apply_as(Prim::$prim, a[lane], b[lane], c[lane]);
                })*
                _ => for lane in 0..out.len() {
                    out[lane] = node.apply(a[lane], b[lane], c[lane]);
                }
            }
        };
    }
    dispatch!(Not Zext Sext Trunc Add Sub Mul And Or Xor Shl LShr AShr Eq ULt SLt If
        FNeg FAbs IsNan Flush FAdd FSub FMul Fma FEq FLt FLe);
}
