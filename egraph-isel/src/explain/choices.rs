//! Each chosen tile, beside those that it beat.

use egg::{Id, Language};
use egisel_llvm_ir::Pos;
use egisel_rule_lang::RuleId;
use rustc_hash::FxHashMap;

use super::trace::Trace;
use crate::cover::{Bank, Origin, Slot};

pub struct Explanation {
    /// For each instruction of each block, its place in `choices` if it came from a tile.
    pub blocks: Vec<Vec<Option<usize>>>,
    pub choices: Vec<Choice>,
    /// The e-graph.
    pub classes: Vec<ShownClass>,
}

/// One way to compute a value.
#[derive(Clone, Debug)]
pub struct Way {
    /// There is none behind a constant, a copy between banks or a tuple.
    pub rule: Option<RuleId>,
    pub code: String,
    /// Of its own instructions, in cycles of issue time.
    pub cost: f32,
    /// Whether the result is in scalar registers or SCC.
    pub scalar: bool,
}

pub struct Choice {
    /// A place in [`Explanation::classes`].
    pub class: usize,
    pub way: Way,
    /// The source's instructions that it computes.
    pub covers: Vec<Pos>,
    /// The rules that rewrote the source into what its own rule matched, earliest first.
    pub chain: Vec<RuleId>,
    /// The nearest first.
    pub alternatives: Vec<Alternative>,
}

#[derive(Clone, Debug)]
pub struct Alternative {
    pub way: Way,
    /// What taking it would add, counting the operands that it needs and those that it frees.
    /// There is no such figure for a way that leaves the value in the other bank.
    pub extra: Option<f32>,
}

/// Expressions that are all the same value.
pub struct ShownClass {
    pub name: String,
    pub knowledge: String,
    pub forms: Vec<Form>,
    /// Whether the code computes it.
    pub needed: bool,
}

pub struct Form {
    pub operator: String,
    /// Places in [`Explanation::classes`].
    pub operands: Vec<usize>,
    /// The rule that added it, if the source did not.
    pub rule: Option<RuleId>,
}

impl Trace<'_, '_> {
    pub fn explanation(&self, sources: &[Vec<Option<u32>>]) -> Explanation {
        let places: FxHashMap<Id, usize> = self.classes().zip(0..).collect();
        let (references, mut choices, mut known) =
            (self.references(), vec![], FxHashMap::default());
        let mut choice = |tile: u32| {
            *known.entry(tile).or_insert_with(|| {
                choices.push(Choice {
                    class: places[&self.class_of(tile)],
                    way: self.way(tile),
                    covers: self.covered(tile),
                    chain: self.chain(tile).iter().map(|&entry| self.history[entry].0).collect(),
                    alternatives: self.alternatives(tile, &references),
                });
                choices.len() - 1
            })
        };
        let block = |tiles: &Vec<Option<u32>>| tiles.iter().map(|t| t.map(&mut choice)).collect();
        let blocks = sources.iter().map(block).collect();
        let classes = self.classes().map(|class| self.class(class, &places)).collect();
        Explanation { blocks, choices, classes }
    }

    fn class(&self, class: Id, places: &FxHashMap<Id, usize>) -> ShownClass {
        let forms = self.members(class).nodes.iter().map(|(number, node)| Form {
            operator: self.operator(node),
            operands: node.children().iter().map(|child| places[child]).collect(),
            rule: self.makers[*number].map(|entry| self.history[entry].0),
        });
        ShownClass {
            name: self.value(class, 1),
            knowledge: self.knowledge(class),
            forms: forms.collect(),
            needed: self.chosen(class).next().is_some(),
        }
    }

    pub fn way(&self, tile: u32) -> Way {
        let own = &self.selection.cover.tiles[tile as usize];
        let scalar = own.slot.bank() == Bank::Wave;
        Way { rule: self.rule_of(tile), code: self.code(tile), cost: own.cost, scalar }
    }

    /// By slot: how many chosen tiles and demands read it.
    pub fn references(&self) -> Vec<i32> {
        let (cover, extraction) = (&self.selection.cover, &self.selection.extraction);
        let mut references = vec![0; cover.items.len() * 2];
        let tiles = self.classes().flat_map(|class| self.chosen(class));
        let roots = extraction.roots.iter().copied().filter(|&root| extraction.is_needed(root));
        tiles.flat_map(|t| cover.leaves(t)).chain(roots).for_each(|s| references[s.index()] += 1);
        references
    }

    pub fn alternative(&self, chosen: u32, other: u32, references: &[i32]) -> Alternative {
        let tiles = &self.selection.cover.tiles;
        let is_rival = tiles[chosen as usize].slot == tiles[other as usize].slot;
        let extra = is_rival.then(|| self.extra_cost(chosen, other, references)).flatten();
        Alternative { way: self.way(other), extra }
    }

    /// The best tile of each rule and bank.
    fn alternatives(&self, chosen: u32, references: &[i32]) -> Vec<Alternative> {
        let cover = &self.selection.cover;
        let own = &cover.tiles[chosen as usize];
        let others = cover.item(own.slot).tiles.clone().filter(|&tile| {
            let other = &cover.tiles[tile as usize];
            matches!(other.origin, Origin::Rule(_))
                && (other.origin, other.slot) != (own.origin, own.slot)
        });
        let mut all: Vec<_> =
            others.map(|tile| self.alternative(chosen, tile, references)).collect();
        let key = |it: &Alternative| (it.extra.is_none(), it.extra.unwrap_or(it.way.cost));
        all.sort_by(|a, b| key(a).0.cmp(&key(b).0).then(key(a).1.total_cmp(&key(b).1)));
        let mut seen = Vec::new();
        all.retain(|Alternative { way, .. }| {
            let is_new = !seen.contains(&(way.rule, way.scalar));
            seen.push((way.rule, way.scalar));
            is_new
        });
        all
    }

    /// The change in the function's cost, for one run of the value, if `other` replaced `chosen`.
    fn extra_cost(&self, chosen: u32, other: u32, references: &[i32]) -> Option<f32> {
        const STEPS: usize = 256;
        let (cover, extraction) = (&self.selection.cover, &self.selection.extraction);
        let weight = |slot: Slot| cover.item(slot).weight;
        let (mut counts, mut total) = (FxHashMap::default(), 0.0);
        for (root, change) in [(other, 1), (chosen, -1)] {
            let mut tiles = vec![root];
            while let Some(index) = tiles.pop().filter(|_| counts.len() < STEPS) {
                // A slot that nothing computes has no tile.
                let tile = cover.tiles.get(index as usize)?;
                total += change as f32 * tile.cost * weight(tile.slot);
                for leaf in cover.leaves(index) {
                    let count = counts.entry(leaf).or_insert(references[leaf.index()]);
                    *count += change;
                    if *count == change.max(0) {
                        tiles.push(extraction.choice(leaf));
                    }
                }
            }
        }
        Some(total / weight(cover.tiles[chosen as usize].slot))
    }
}
