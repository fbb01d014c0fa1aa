//! A finished selection, indexed for questions.

use std::ops::Range;

use egg::{Id, Language};
use egisel_llvm_ir::Pos;
use egisel_middle::ssa::{self, Value};
use egisel_rule_lang::{Kind, RuleId};
use rustc_hash::FxHashMap;

use super::Subject;
use crate::Selection;
use crate::cover::{Bank, Item, Origin, Slot};
use crate::egraph::{Class, Known};
use crate::node::{Node, Op};
use crate::saturate::Graph;

/// The most rewrites that are followed back from one tile.
const LONGEST_CHAIN: usize = 12;

/// A node, and its place in the order in which nodes were added.
pub(super) type Numbered = (usize, Node);

/// What belongs to one class.
#[derive(Default)]
pub(super) struct Members {
    /// Oldest first. An effect's operator stands in for its leaf.
    pub nodes: Vec<Numbered>,
    /// The function's own values.
    pub values: Vec<Value>,
}

pub(super) struct Trace<'a, 'g> {
    pub subject: Subject<'a>,
    pub graph: &'a Graph<'g>,
    pub selection: &'a Selection,
    /// Each application of a rule: to which class, and the nodes that came of it.
    pub history: &'a [(RuleId, Id, Range<usize>)],
    /// By id; empty for one that is not canonical.
    members: Vec<Members>,
    /// By node: the entry of the history that made it.
    pub makers: Vec<Option<usize>>,
    /// The last value that lowering made of each place, which is the one that has its name.
    pub named: FxHashMap<Pos, Value>,
}

impl<'a, 'g> Trace<'a, 'g> {
    pub fn new(subject: Subject<'a>, graph: &'a Graph<'g>, selection: &'a Selection) -> Self {
        let (function, classes, skeleton) = (subject.function, &graph.classes, &selection.skeleton);
        let mut members: Vec<Members> =
            classes.nodes().iter().map(|_| Members::default()).collect();
        for (number, &node) in classes.nodes().iter().enumerate() {
            let leaf = (node.op == Op::LEAF).then(|| Value(node.payload() as u32));
            let effect = leaf.and_then(|value| skeleton.effect(graph, function, value));
            let node = effect.unwrap_or(node).map_children(|id| classes.find(id));
            members[usize::from(classes.find(number.into()))].nodes.push((number, node));
        }
        for &(class, node) in &graph.stand_ins {
            members[usize::from(classes.find(class))]
                .nodes
                .push((class.into(), node.map_children(|id| classes.find(id))));
        }
        // A value with flags has the forms of the plain one.
        for (number, node) in classes.nodes().iter().enumerate().filter(|it| it.1.op == Op::FLAGGED)
        {
            let plain = members[usize::from(classes.find(node.children()[0]))].nodes.clone();
            members[usize::from(classes.find(number.into()))].nodes = plain;
        }
        let mut named = FxHashMap::default();
        for &value in function.blocks.iter().flat_map(|block| block.phis.iter().chain(&block.body))
        {
            members[usize::from(classes.find(skeleton.class(value)))].values.push(value);
            named.insert(function.pos(&function[value]), value);
        }
        // An application is recorded after those that it set off, so the first claim is the nearest.
        let history = graph.history.as_deref().unwrap_or_default();
        let mut makers = vec![None; members.len()];
        for (entry, (.., made)) in history.iter().enumerate().rev() {
            makers[made.clone()].fill(Some(entry));
        }
        Trace { subject, graph, selection, history, members, makers, named }
    }

    pub fn find(&self, class: Id) -> Id {
        self.graph.classes.find(class)
    }

    pub fn classes(&self) -> impl Iterator<Item = Id> {
        (0..self.members.len()).map(Id::from).filter(|&id| self.find(id) == id)
    }

    pub fn members(&self, class: Id) -> &Members {
        &self.members[usize::from(self.find(class))]
    }

    pub fn data(&self, class: Id) -> &Class {
        self.graph.classes.data(class)
    }

    pub fn source(&self, value: Value) -> &ssa::Node {
        &self.subject.function.nodes[value.index()]
    }

    pub fn pos(&self, value: Value) -> Pos {
        self.subject.function.pos(self.source(value))
    }

    pub fn item(&self, class: Id) -> Option<&Item> {
        self.data(class).item.map(|item| &self.selection.cover.items[item as usize])
    }

    /// The tiles that were chosen for a class, in the banks where it is needed.
    pub fn chosen(&self, class: Id) -> impl Iterator<Item = u32> {
        let extraction = &self.selection.extraction;
        let slots = |item| [Bank::Lanes, Bank::Wave].map(|bank| Slot::new(item, bank));
        let slots = self.data(class).item.into_iter().flat_map(slots);
        slots.filter(|&slot| extraction.is_needed(slot)).map(|slot| extraction.choice(slot))
    }

    pub fn rule_of(&self, tile: u32) -> Option<RuleId> {
        match self.selection.cover.tiles[tile as usize].origin {
            Origin::Rule(rule) => Some(rule),
            _ => None,
        }
    }

    pub fn class_of(&self, tile: u32) -> Id {
        let cover = &self.selection.cover;
        self.find(cover.item(cover.tiles[tile as usize].slot).class)
    }

    /// The source's value that a class is, or that rules were working on when they made it.
    pub fn source_of(&self, class: Id) -> Option<Value> {
        let born =
            || self.selection.skeleton.value_at(self.subject.function, self.data(class).born);
        self.members(class).values.first().copied().or_else(born)
    }

    /// The places in the source that a tile computes: its own value, and those beneath it that
    /// have no code of their own.
    pub fn covered(&self, tile: u32) -> Vec<Pos> {
        const MOST: usize = 16;
        let class = self.class_of(tile);
        if self.data(class).known.constant().is_some() {
            return Vec::new();
        }
        let mut values: Vec<Value> = self.source_of(class).into_iter().collect();
        let mut next = 0;
        while self.rule_of(tile).is_some() && next < values.len().min(MOST) {
            for &arg in &self.source(values[next]).args {
                let is_pure =
                    matches!(self.source(arg).op, ssa::Op::Pure(_) | ssa::Op::Intrinsic(_));
                let has_code = || self.chosen(self.selection.skeleton.class(arg)).next().is_some();
                if is_pure && !has_code() && !values.contains(&arg) {
                    values.push(arg);
                }
            }
            next += 1;
        }
        let mut places: Vec<Pos> = values.iter().map(|&value| self.pos(value)).collect();
        places.sort_unstable();
        places.dedup();
        places
    }

    /// The entries of the history that made the nodes which a tile's rule matched, those that made
    /// what they matched, and so on; earliest first.
    pub fn chain(&self, tile: u32) -> Vec<usize> {
        let Some(rule) = self.rule_of(tile) else { return Vec::new() };
        let cover = &self.selection.cover;
        let read: Vec<Id> =
            cover.leaves(tile).map(|slot| self.find(cover.item(slot).class)).collect();
        let mut entries: Vec<usize> = Vec::new();
        let mut work = vec![(rule, self.class_of(tile), usize::MAX)];
        for &rule in &cover.detour(tile).rules {
            let is_it = |entry: &(RuleId, Id, _)| {
                entry.0 == rule && self.find(entry.1) == self.class_of(tile)
            };
            entries.extend(self.history.iter().position(is_it));
            work.push((rule, self.class_of(tile), usize::MAX));
        }
        while let Some((rule, class, before)) = work.pop().filter(|_| entries.len() < LONGEST_CHAIN)
        {
            // Of several matches, the tile came from the one that binds what it reads.
            let matches = self.search(rule, class).matches.into_iter();
            let found = matches.filter(|found| found.newest() < before).min_by_key(|found| {
                let unbound = read.iter().filter(|&&class| !found.binds(class));
                (if before == usize::MAX { unbound.count() } else { 0 }, found.newest())
            });
            for entry in found.iter().flat_map(|found| &found.nodes).filter_map(|&n| self.makers[n])
            {
                let (rule, class, made) = &self.history[entry];
                if !entries.contains(&entry) {
                    entries.push(entry);
                    work.push((*rule, *class, made.start));
                }
            }
        }
        entries.sort_unstable_by_key(|&entry| self.history[entry].2.start);
        entries
    }

    /// Whether an application replaced a value by one that was there already, and so took effect
    /// without any tile's reading a node of its own.
    pub fn simplified(&self, entry: usize) -> bool {
        let (rule, class, made) = &self.history[entry];
        let rules = self.subject.rules;
        let is_tile =
            |item: &Item| item.tiles.clone().any(|tile| self.rule_of(tile) == Some(*rule));
        match (rules.rule(*rule).kind, rules.term(rules.rule(*rule).result)) {
            (_, egisel_rule_lang::Term::Modified { .. }) => self.chosen(*class).next().is_some(),
            (Kind::Select, _) => false,
            (Kind::Equal, result) => !matches!(result, egisel_rule_lang::Term::Op { .. }),
            (Kind::Refine, _) => {
                let reads_flags =
                    rules.rule(*rule).flags.intersects(egisel_rule_lang::Flags::SPENT);
                made.is_empty() && reads_flags && !self.item(*class).is_some_and(is_tile)
            }
        }
    }

    /// By entry of the history: whether the code owes something to it.
    pub fn effective(&self) -> Vec<bool> {
        let mut effective: Vec<bool> =
            (0..self.history.len()).map(|e| self.simplified(e)).collect();
        for tile in self.classes().flat_map(|class| self.chosen(class)) {
            self.chain(tile).into_iter().for_each(|entry| effective[entry] = true);
        }
        effective
    }
}
