//! An image's address, as the texture unit reads its words.
//!
//! In order they hold any texel offsets, bias and depth to compare, the gradients along each axis of
//! the screen, and then the coordinates with any level or clamp. Under `a16` the bias and the
//! coordinates have 16 bits. So do the gradients: under `g16` where there is such a bit, and else
//! under `a16`. Halves go two to a word, lowest first, and each group starts a new word.

use egisel_isa::{Feature, image};
use egisel_rule_lang::expr::{NodeId, Prim};

use super::{Model, Wide};

/// By dimension: how many axes it has, and how many coordinates.
const DIMENSIONS: [[u64; 2]; 8] = [[1, 1], [2, 2], [3, 3], [2, 3], [1, 2], [2, 3], [2, 3], [2, 4]];
/// The width of a place in an address, counted in halves.
const PLACE: u8 = 5;

/// One side's address, with what says how to read it.
pub(super) struct Address<'a> {
    pub words: &'a Wide,
    pub shape: NodeId,
    pub a16: NodeId,
    pub g16: NodeId,
}

/// A part of an address, in 32 bits. One that the address lacks is zero.
struct Component {
    name: String,
    value: NodeId,
}

/// Whether `right` does what `left` does where the level is zero.
pub(super) fn is_at_level_zero(left: &str, right: &str) -> bool {
    let parts = left
        .split('_')
        .filter(|&part| part != "mip")
        .map(|part| if part == "l" { "lz" } else { part });
    left != right && parts.eq(right.split('_'))
}

impl Model<'_> {
    /// The components of an address, and whether it is as long as they are.
    fn decode(&mut self, address: &Address, dimension: NodeId) -> (Vec<Component>, NodeId) {
        let has = [0, 1, 2, 3, 4, 5, 6].map(|bit| self.graph.extract(address.shape, bit, 1));
        let has = |bit: u8| has[usize::from(bit)];
        let [axes, coordinates] = [0, 1].map(|column| {
            let none = self.graph.constant(0, PLACE);
            (0..).zip(DIMENSIONS).fold(none, |other, (number, row)| {
                let (is_it, count) = (
                    self.graph.op_constant(Prim::Eq, dimension, number),
                    self.graph.constant(row[column], PLACE),
                );
                self.op(Prim::If, [is_it, count, other])
            })
        });
        let is_placed = self.not(has(image::LEVEL_ONLY));
        let mut within = |count, is_there, index| {
            let index = self.graph.constant(index, PLACE);
            let is_within = self.op(Prim::ULt, [index, count]);
            self.op(Prim::And, [is_within, is_there])
        };
        let slopes = [0, 1, 2].map(|axis| within(axes, has(image::GRADIENTS), axis));
        let body = [0, 1, 2, 3]
            .map(|index| (format!("coordinate {index}"), within(coordinates, is_placed, index)));
        let slopes = |screen: &str| {
            (0..3).map(|axis| (format!("gradient {axis} along {screen}"), slopes[axis])).collect()
        };
        let level = (
            "the level".to_owned(),
            self.op(Prim::Or, [has(image::LEVEL), has(image::LEVEL_ONLY)]),
        );
        let never = self.graph.constant(0, 1);
        let narrow_slopes = if self.has(Feature::A16) { address.g16 } else { address.a16 };
        let groups: [(Vec<_>, _); 6] = [
            (vec![("the texel offsets".to_owned(), has(image::OFFSETS))], never),
            (vec![("the bias".to_owned(), has(image::BIAS))], address.a16),
            (vec![("the depth to compare".to_owned(), has(image::COMPARE))], never),
            (slopes("x"), narrow_slopes),
            (slopes("y"), narrow_slopes),
            (body.into_iter().chain([level]).collect(), address.a16),
        ];
        let [mut place, one, two] = [0, 1, 2].map(|it| self.graph.constant(it, PLACE));
        let mut components = Vec::new();
        for (parts, is_narrow) in groups {
            for (name, is_there) in parts {
                let (value, zero) = (
                    self.component(address.words, place, is_narrow, has(image::SAMPLED)),
                    self.graph.constant(0, 32),
                );
                components
                    .push(Component { name, value: self.op(Prim::If, [is_there, value, zero]) });
                let size = self.op(Prim::If, [is_narrow, one, two]);
                let next = self.op(Prim::Add, [place, size]);
                place = self.op(Prim::If, [is_there, next, place]);
            }
            let raised = self.op(Prim::Add, [place, one]);
            place = self.graph.op_constant(Prim::And, raised, !1);
        }
        (
            components,
            self.graph.op_constant(Prim::Eq, place, (self.width(address.words) / 16).into()),
        )
    }

    fn component(
        &mut self,
        words: &Wide,
        place: NodeId,
        is_narrow: NodeId,
        is_float: NodeId,
    ) -> NodeId {
        let mut value = self.graph.constant(0, 32);
        for index in 0..self.width(words) / 16 {
            let half = self.slice(words, 16 * index, 16);
            let [float, integer] =
                [Prim::FConvert, Prim::Zext].map(|prim| self.graph.convert(prim, 32, &[half]));
            let mut here = self.op(Prim::If, [is_float, float, integer]);
            if index % 2 == 0 {
                let word = self.slice(words, 16 * index, 32);
                here = self.op(Prim::If, [is_narrow, here, word]);
            }
            let is_here = self.graph.op_constant(Prim::Eq, place, index.into());
            value = self.op(Prim::If, [is_here, here, value]);
        }
        value
    }

    /// Says whether the left address can be read at all.
    pub(super) fn compare_addresses(
        &mut self,
        sides: [Address; 2],
        dimension: NodeId,
        excuse: NodeId,
    ) -> bool {
        let is_float = self.graph.extract(sides[0].shape, image::SAMPLED, 1);
        let [(left, is_whole), (right, fits)] =
            sides.each_ref().map(|side| self.decode(side, dimension));
        if self.graph.as_constant(is_whole) == Some(0) {
            return false;
        }
        self.assume(is_whole);
        self.require(fits, "the right side's address is not as long as its control says");
        let last = left.len() - 1;
        for (index, (left, right)) in left.into_iter().zip(right).enumerate() {
            let pair = [left.value, right.value];
            let mut ways = vec![self.op(Prim::Eq, pair), excuse];
            if index > 0 && pair[0] != pair[1] {
                let nans = pair.map(|it| self.op(Prim::IsNan, [it]));
                ways.push(self.all([is_float, nans[0], nans[1]]));
                if index == last {
                    let is_equal = self.op(Prim::FEq, pair);
                    ways.push(self.op(Prim::And, [is_float, is_equal]));
                }
            }
            let holds = self.any(ways);
            self.check(
                holds,
                &format!("the two sides differ in {}", left.name),
                None,
                ["left side", "right side"],
                pair,
            );
        }
        true
    }
}
