//! Makes inputs that satisfy a claim's premise and sit on its edges.
//!
//! A case starts from values near the limits of integers and floats. It is then *steered*: to give
//! some node a wanted value, each operation on a path down from it is inverted for one operand,
//! until an input is reached. Steering first aims at the borders of the claim's own comparisons,
//! and then makes the premise true, so that even a narrow guard is met by construction. Some cases
//! are then moved to where a quotient steps, or where a float result leaves the normal range.

use egisel_rule_lang::expr::{
    Graph, Machine, Node, NodeId, Prim, evaluate, float, mask, sign_extend,
};

use crate::claim::Claim;

/// How often the premise is steered before a case is given up.
const REPAIRS: usize = 12;

/// Factors of 2^16, 2^32 and 2^64, each plus or minus 1. A guard on a reciprocal's error lets the
/// most through for these.
const NEARLY_EXACT_DIVISORS: [u64; 7] =
    [257, 641, 65_537, 274_177, 6_700_417, 0x0101_0101, 0x5555_5555];

/// quickcheck's generator seeds it for each batch of cases.
pub struct Random(fastrand::Rng);

impl Random {
    pub fn new(seed: u64) -> Random {
        Random(fastrand::Rng::with_seed(seed))
    }

    pub fn next(&mut self) -> u64 {
        self.0.u64(..)
    }

    pub fn below(&mut self, count: u64) -> u64 {
        self.0.u64(..count.max(1))
    }

    fn one_in(&mut self, count: u64) -> bool {
        self.below(count) == 0
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len() as u64) as usize]
    }

    /// -1, 0 or 1.
    fn nudge(&mut self) -> u64 {
        self.pick(&[u64::MAX, 0, 0, 1])
    }

    /// A number from 0 to `most`, often at either end and otherwise of any magnitude.
    fn up_to(&mut self, most: u64) -> u64 {
        match self.below(4) {
            0 => 0,
            1 => most,
            2 => self.below(most),
            _ => self.below(most) >> self.below(u64::from(most.max(1).ilog2()) + 1),
        }
    }

    /// An integer near a wrap point or a field's limit, or of a random length.
    pub fn integer(&mut self, width: u8) -> u64 {
        let bit = self.below(width.into());
        let value = match self.below(9) {
            0 => self.below(4),
            1 => self.below(u64::from(width) + 3),
            2 => (1u64 << bit).wrapping_add(self.nudge()),
            3 => (1u64 << self.pick(&[7, 8, 15, 16, 23, 24, 31, 32, width - 1]))
                .wrapping_add(self.nudge()),
            4 => mask(self.below(width.into()) as u8 + 1) << bit,
            5 | 6 => self.next() & mask(bit as u8 + 1),
            _ => return self.next() & mask(width),
        };
        (if self.one_in(4) { value.wrapping_neg() } else { value }) & mask(width)
    }

    /// A special float, a neighbour of one, or an ordinary number.
    pub fn float(&mut self, width: u8) -> u64 {
        let fraction = float::fraction_bits(width);
        let (one, infinity) = (float::encode(1.0, width), float::infinity(width));
        let near_one = one.wrapping_add(self.below(24).wrapping_sub(10) << fraction);
        let size = match self.below(10) {
            0 => self.pick(&[0, 0, infinity, one]),
            1 => self.pick(&[float::nan(width), infinity + 1, mask(width) >> 1]),
            2 => self.pick(&[1, 1 << fraction, infinity - 1, one]).wrapping_add(self.nudge()),
            3 => self.integer(fraction + 1),
            4 => float::encode(self.below(17) as f64 / 2.0, width),
            5 => float::encode(self.integer(64) as f64, width).wrapping_add(self.nudge()),
            6 => self.next() & infinity | self.integer(fraction),
            7 => near_one | self.integer(fraction),
            _ => near_one | self.next() & mask(fraction),
        };
        (size ^ self.next() & float::sign_bit(width)) & mask(width)
    }
}

pub struct Generator {
    pub random: Random,
    /// The case.
    pub inputs: Vec<u64>,
    values: Vec<u64>,
    /// The claim's nodes, with those of the premise first so that they can be run alone.
    nodes: Vec<Node>,
    premise: NodeId,
    broken: NodeId,
    widths: Vec<u8>,
    constants: Vec<u64>,
    comparisons: Vec<NodeId>,
    /// The operations whose results have edges that their operands do not show.
    arithmetic: Vec<NodeId>,
    has_floats: bool,
    /// The last case that met the premise.
    accepted: Option<Vec<u64>>,
}

impl Generator {
    pub fn new(claim: &Claim) -> Self {
        let mut graph = Graph::default();
        let [premise, broken] = [claim.premise(), claim.broken()].map(|root| {
            let part = claim.program.only(&[root]);
            graph.splice(&part.nodes, |_, _| None)[part.outputs[0] as usize]
        });
        let nodes = graph.nodes().to_vec();
        let constants = nodes.iter().filter(|node| node.prim == Prim::Const).map(|node| node.value);
        let compares = |&id: &NodeId| {
            nodes[id as usize].width == 1
                && nodes[id as usize].operand_width() > 1
                && nodes[id as usize].prim.arity() > 0
        };
        let has_edges = |&id: &NodeId| {
            use Prim::*;
            matches!(nodes[id as usize].prim, UDiv | SDiv | URem | SRem | FMul | FDiv)
        };
        Self {
            random: Random::new(0),
            inputs: vec![0; claim.inputs.len()],
            values: vec![0; nodes.len()],
            premise,
            broken,
            widths: claim.inputs.iter().map(|input| input.width).collect(),
            constants: constants.chain([0]).collect(),
            comparisons: (0..nodes.len() as NodeId).filter(compares).collect(),
            arithmetic: (0..nodes.len() as NodeId).filter(has_edges).collect(),
            has_floats: nodes.iter().any(|node| node.prim.reads_float()),
            accepted: None,
            nodes,
        }
    }

    /// Makes a case. Gives whether it breaks the claim, or `None` if it misses the premise.
    pub fn next_case(&mut self) -> Option<bool> {
        let keep = self
            .accepted
            .as_ref()
            .filter(|_| self.random.one_in(3))
            .map(|old| self.inputs.clone_from(old));
        for index in 0..self.inputs.len() {
            if keep.is_none() || self.random.one_in(3) {
                self.inputs[index] = self.edge(self.widths[index]);
            }
        }
        for _ in 0..self.random.below(3).min(self.comparisons.len() as u64) {
            let comparison = self.random.pick(&self.comparisons);
            self.run(comparison);
            self.steer(comparison, self.values[comparison as usize] ^ 1);
        }
        let mut aims = !self.arithmetic.is_empty() && self.random.one_in(2);
        for _ in 0..REPAIRS {
            if self.run(self.premise) == 0 {
                self.steer(self.premise, 1);
            } else if std::mem::take(&mut aims) {
                self.aim_at_edge();
            } else {
                self.accepted.get_or_insert_default().clone_from(&self.inputs);
                return Some(self.run(self.broken) != 0);
            }
        }
        None
    }

    /// Makes a dividend nearly a multiple of its divisor, or a float result nearly denormal or infinite.
    fn aim_at_edge(&mut self) {
        let id = self.random.pick(&self.arithmetic);
        let node = self.nodes[id as usize];
        self.run(id);
        let (random, width) = (&mut self.random, node.width);
        if node.prim.reads_float() {
            let (fraction, infinity) = (float::fraction_bits(width), float::infinity(width));
            let size = random.next() & mask(fraction + 2);
            return self.steer(id, if size & 12 == 0 { infinity - size } else { size });
        }
        if random.one_in(8) {
            let divisor = random.pick(&NEARLY_EXACT_DIVISORS);
            self.steer(node.args[1], divisor);
            self.run(id);
        }
        // The error of a reciprocal grows with the dividend.
        let random = &mut self.random;
        let large = if random.one_in(4) { u64::MAX } else { random.next() };
        let large = large & mask(width) >> random.up_to(u64::from(width) - 1).min(2);
        let signed = matches!(node.prim, Prim::SDiv | Prim::SRem);
        let remainder = Node { prim: if signed { Prim::SRem } else { Prim::URem }, ..node };
        let multiple =
            large.wrapping_sub(remainder.apply(large, self.values[node.args[1] as usize], 0));
        let dividend = multiple.wrapping_add(random.nudge());
        self.steer(node.args[0], dividend);
    }

    fn run(&mut self, last: NodeId) -> u64 {
        evaluate(
            &self.nodes[..=last as usize],
            &self.inputs,
            &Machine::default(),
            &mut self.values,
        );
        self.values[last as usize]
    }

    fn edge(&mut self, width: u8) -> u64 {
        let random = &mut self.random;
        let value = match random.below(16) {
            _ if width == 1 => random.next(),
            0 | 1 => random.pick(&self.constants).wrapping_add(random.nudge()),
            2 if !self.inputs.is_empty() => {
                let other = random.pick(&self.inputs);
                random
                    .pick(&[other, other, other.wrapping_neg(), other ^ float::sign_bit(width)])
                    .wrapping_add(random.nudge())
            }
            3..=5 if width == 32 || width == 64 => {
                self.edge(width / 2) << (width / 2) | self.edge(width / 2)
            }
            6..=13 if self.has_floats && float::is_float_width(width) => random.float(width),
            _ => random.integer(width),
        };
        value & mask(width)
    }

    /// Changes one input in the hope that node `id` becomes `wanted`.
    fn steer(&mut self, mut id: NodeId, mut wanted: u64) {
        loop {
            let node = self.nodes[id as usize];
            wanted &= mask(node.width);
            if node.prim == Prim::Input {
                self.inputs[node.value as usize] = wanted;
            }
            let Some(side) = self.side_to_change(&node, wanted) else { return };
            id = node.args[side];
            let width = self.nodes[id as usize].width;
            wanted = self.inverse(&node, side, wanted, width).unwrap_or_else(|| self.edge(width));
        }
    }

    fn side_to_change(&mut self, node: &Node, wanted: u64) -> Option<usize> {
        let operands = node.operands();
        let mut sides = [0; 3];
        let mut count = 0;
        for (side, &operand) in operands.iter().enumerate() {
            let value = self.values[operand as usize];
            let useless = match node.prim {
                Prim::And | Prim::Or if node.width == 1 => value == wanted,
                Prim::If => side > 0 && (side == 1) != (self.values[operands[0] as usize] != 0),
                _ => false,
            };
            if !useless && self.nodes[operand as usize].prim != Prim::Const {
                sides[count] = side;
                count += 1;
            }
        }
        (count > 0).then(|| self.random.pick(&sides[..count]))
    }

    /// A value for one operand that makes `node` give `wanted`, where that is easy to find.
    fn inverse(&mut self, node: &Node, side: usize, wanted: u64, width: u8) -> Option<u64> {
        use Prim::*;
        let own = self.values[node.args[side] as usize];
        let other = self.values[node.args[1 - side.min(1)] as usize];
        let (ones, sign) = (mask(width), float::sign_bit(width));
        let random = &mut self.random;
        let amount = other.min(63) as u32;
        Some(match (node.prim, side) {
            (Not, _) => !wanted,
            (
                Zext | Sext | Flush | UMin | UMax | SMin | SMax | FFloor | FCeil | FTrunc | FRint,
                _,
            ) => wanted,
            (Trunc, _) => own & !mask(node.width) | wanted,
            (FNeg, _) => wanted ^ sign,
            (FAbs, _) => wanted | own & sign,
            (IsNan, _) if wanted != 0 => float::infinity(width) | random.integer(width).max(1),
            (Reverse, _) => node.apply(wanted, 0, 0),
            (Clz, _) => {
                (random.integer(width) | sign).checked_shr(wanted.min(64) as u32).unwrap_or(0)
            }
            (Ctz, _) => (random.integer(width) | 1).checked_shl(wanted.min(64) as u32).unwrap_or(0),
            (Popcount, _) if (1..=width.into()).contains(&wanted) => {
                mask(wanted as u8) << random.below(u64::from(width) - wanted + 1)
            }
            (FConvert, _) => float::encode(float::decode(wanted, node.width), width),
            (FMul, _) => Node { prim: FDiv, ..*node }.apply(wanted, other, 0),
            (FDiv, 0) => Node { prim: FMul, ..*node }.apply(wanted, other, 0),
            (FDiv, _) => node.apply(other, wanted, 0),
            (Add, _) => wanted.wrapping_sub(other),
            (Sub, 0) => wanted.wrapping_add(other),
            (Sub, _) => other.wrapping_sub(wanted),
            (Xor, _) => wanted ^ other,
            (And, _) if width > 1 => wanted | own & !other,
            (Or, _) if width > 1 => wanted & (own | !other),
            (And | Or, _) | (If, 1..) => wanted,
            (If, _) => own ^ 1,
            (Mul, _) => sign_extend(wanted, width).checked_div(sign_extend(other, width))? as u64,
            (UMulH | SMulH, _) => own >> random.below(width.into()),
            (UDiv, 0) => wanted.wrapping_mul(other),
            (URem | SRem, 0) => own.wrapping_sub(node.apply(own, other, 0)).wrapping_add(wanted),
            (Shl, 0) => wanted >> amount | own & !(ones >> amount),
            (LShr | AShr, 0) => wanted << amount | own & !(ones << amount),
            (Shl | LShr | AShr, _) => random.below(node.width.into()),
            (Eq | FEq, _) if wanted != 0 => other,
            (Eq | FEq, _) => other ^ 1 << random.below(width.into()),
            (ULt | SLt, _) => {
                // Flipping the sign bit turns the signed order into the unsigned one.
                let bias = if node.prim == SLt { sign } else { 0 };
                let (border, strict) = (other ^ bias, wanted);
                bias ^ if (side == 0) == (wanted != 0) {
                    let most = border.checked_sub(strict)?;
                    most - random.up_to(most)
                } else {
                    let least = border.checked_add(strict).filter(|&least| least <= ones)?;
                    least + random.up_to(ones - least)
                }
            }
            (FLt | FLe, _) if random.one_in(2) => other.wrapping_add(random.nudge()),
            _ => return None,
        })
    }
}
