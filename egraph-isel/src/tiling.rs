//! Finds the tiles of every class that the skeleton needs, and of every class that those read.
//!
//! The walk is depth first, and a tile that reads a class still being walked is dropped. So the
//! cover has no cycles, whatever extraction then chooses. A class that has only such tiles waits
//! until the other is covered.

use egg::{Id, Language};
use egisel_isa::Target;
use egisel_middle::ssa::{self, Function, Value};
use egisel_mir::info::SymbolId;
use egisel_rule_lang::expr::Machine;
use egisel_rule_lang::{Candidate, Kind, MAX_SLOTS, RuleId, Term, Trait};

use smallvec::SmallVec;

use crate::constant_bus::ConstantBus;
use crate::cost;
use crate::cover::{Bank, Cover, Item, Origin, Piece, Slot, Tile};
use crate::egraph::Known;
use crate::import::Skeleton;
use crate::matcher::{self, Match, Root};
use crate::node::{Node, Op};
use crate::roles::{Place, Roles};
use crate::saturate::Graph;

/// How many tiles a class takes from one rule that looks beneath its root.
const MOST_NESTED_MATCHES: usize = 3;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unseen,
    Uncovered,
    /// Uncovered, and some tile has been held back for that.
    Awaited,
    Covered,
}

/// How many built-in rules give tiles to one node, the most promising first. Users' rules all do.
#[derive(Clone, Copy)]
pub(crate) struct Breadth {
    /// Of those with scalar code, and of the others.
    pub each: u8,
    pub in_all: u8,
}

/// A rule that may match the node in hand.
struct Prospect {
    candidate: Candidate,
    gain: i16,
    is_scalar: bool,
    is_users: bool,
}

pub(crate) struct Tiler<'a, 'g> {
    pub graph: &'a mut Graph<'g>,
    pub target: &'a Target,
    pub cover: Cover,
    pub bus: ConstantBus<'a>,
    function: &'a Function,
    pub skeleton: &'a Skeleton,
    /// By item.
    states: Vec<State>,
    matches: Vec<Match>,
    candidates: Vec<Prospect>,
    /// The rule and the operands of each match that the item in hand has tiles for.
    encoded: Vec<(RuleId, u64)>,
    /// That of the tiles that are being made.
    pub detour: u32,
    pub roles: Roles<'a>,
    /// Without one, every rule is tried.
    breadth: Option<Breadth>,
    /// The first item that had no tile at all: the likely cause of a failure.
    pub stuck: Option<u32>,
}

impl<'a, 'g: 'a> Tiler<'a, 'g> {
    pub fn new(
        graph: &'a mut Graph<'g>,
        target: &'a Target,
        function: &'a Function,
        skeleton: &'a Skeleton,
        breadth: Option<Breadth>,
    ) -> Self {
        let (rules, graph_size) = (graph.rules, graph.classes.nodes().len());
        let roles = Roles::new(rules, target, graph.classes.analysis.machine);
        Self {
            graph,
            target,
            cover: Cover::new(target.mask_dwords(), graph_size),
            bus: ConstantBus::new(target),
            function,
            skeleton,
            states: Vec::with_capacity(2 * graph_size),
            matches: Vec::new(),
            candidates: Vec::new(),
            encoded: Vec::new(),
            detour: 0,
            roles,
            breadth,
            stuck: None,
        }
    }

    /// The item of a class, made on first asking.
    pub fn item(&mut self, class: Id) -> u32 {
        let data = *self.graph.classes.data(class);
        if let Some(item) = data.item {
            return item;
        }
        let index = self.cover.items.len() as u32;
        self.graph.classes.data_mut(class).item = Some(index);
        let class = self.graph.classes.find(class);
        let constant = data.known.constant();
        let anchor = if constant.is_some() { 0 } else { data.anchor };
        let block = self.skeleton.blocks[anchor as usize];
        let nodes = self.graph.classes.e_nodes(class);
        let leaf = nodes.iter().find(|node| node.op == Op::LEAF && constant.is_none());
        let effects = &self.graph.classes.analysis.effects;
        let is_optional = leaf.is_some_and(|leaf| {
            effects.get(&(leaf.payload() as u32)).is_some_and(|it| it.is_optional)
        });
        self.cover.items.push(Item {
            class,
            is_optional,
            constant,
            leaf: leaf.map(|node| Value(node.payload() as u32)),
            anchor,
            born: data.born,
            uses: data.uses,
            tiles: 0..0,
            weight: cost::weight(self.function.loops.depth(block)),
            bits: data.bits,
            divergent: data.divergent && constant.is_none(),
        });
        self.states.push(State::Unseen);
        index
    }

    /// Covers an item and all that it may read. Says whether any code computes it.
    pub fn walk(&mut self, root: u32) -> bool {
        // Each entry is an item, the reads still to look at, and how many items waited before it.
        let mut stack: SmallVec<[(u32, std::ops::Range<u32>, usize); 32]> = SmallVec::new();
        let mut waiting: Vec<u32> = Vec::new();
        let mut next = Some(root);
        loop {
            if let Some(item) = next.filter(|&item| self.states[item as usize] == State::Unseen) {
                self.states[item as usize] = State::Uncovered;
                let start = self.cover.reads.len() as u32;
                self.expand(item);
                stack.push((item, start..self.cover.reads.len() as u32, waiting.len()));
            }
            let Some((item, reads, earlier)) = stack.last_mut() else { break };
            let mut items = reads.map(|index| self.cover.reads[index as usize].item());
            next = items.find(|&item| self.states[item as usize] == State::Unseen);
            if next.is_some() {
                continue;
            }
            let (item, earlier) = (*item, *earlier);
            stack.pop();
            let is_awaited = self.states[item as usize] == State::Awaited;
            if !self.conclude(item) {
                waiting.push(item);
            } else if is_awaited {
                let mut beneath = waiting.split_off(earlier);
                let mut before = usize::MAX;
                while std::mem::replace(&mut before, beneath.len()) > beneath.len() {
                    beneath.retain(|&item| !self.conclude(item));
                }
                waiting.append(&mut beneath);
            }
        }
        // The first to wait has nothing uncovered beneath it, so it is the one that lacks a rule.
        self.stuck = waiting.first().copied();
        self.states[root as usize] == State::Covered
    }

    /// Covers an item with those of its tiles whose operands are all covered, if it has any.
    fn conclude(&mut self, item: u32) -> bool {
        let tiles = self.cover.items[item as usize].tiles.clone();
        let (mut kept, mut native) = (tiles.start, false);
        for tile in tiles.clone() {
            let is_copy = self.cover.tiles[tile as usize].origin == Origin::Copy;
            let mut is_ready = true;
            for leaf in self.cover.leaves(tile).filter(|_| !is_copy) {
                let state = &mut self.states[leaf.item() as usize];
                if *state != State::Covered {
                    (*state, is_ready) = (State::Awaited, false);
                }
            }
            if is_ready {
                native |= !is_copy;
                if kept != tile {
                    self.cover.tiles.swap(kept as usize, tile as usize);
                }
                kept += 1;
            }
        }
        if native {
            self.cover.items[item as usize].tiles.end = kept;
            self.cover.order.push(item);
            self.states[item as usize] = State::Covered;
        }
        native
    }

    /// Makes the pieces from `start` on a tile, unless it reads something that is defined too late.
    #[inline]
    pub fn finish_tile(&mut self, slot: Slot, origin: Origin, cost: f32, start: usize) {
        let absorbed = self.cover.detours[self.detour as usize].absorbed;
        let anchor = absorbed.map_or(self.cover.item(slot).anchor, |(_, position)| position - 1);
        let (first_read, mut is_late) = (self.cover.reads.len(), false);
        for &piece in &self.cover.pieces[start..] {
            if let Piece::Slot(read) = piece {
                is_late |= self.cover.items[read.item() as usize].anchor > anchor;
                self.cover.reads.push(read);
            }
        }
        if let (Some(_), true, Origin::Rule(rule)) = (absorbed, self.cover.is_scc(slot), origin) {
            self.cover.pieces.truncate(start);
            let why =
                || "SCC is computed at each use, and so not in the place of an effect".to_owned();
            self.graph.refuse(rule, self.cover.item(slot).class, why);
        } else if is_late {
            self.cover.pieces.truncate(start);
            if let Origin::Rule(rule) = origin {
                let late = if absorbed.is_some() {
                    "the effect whose place it would take"
                } else {
                    "this value"
                };
                self.graph.refuse(rule, self.cover.item(slot).class, || {
                    format!("an operand of its code is defined after {late}")
                });
            }
        } else {
            let pieces = start as u32..self.cover.pieces.len() as u32;
            let reads = first_read as u32..self.cover.reads.len() as u32;
            let (weighted, detour) = (cost * self.cover.item(slot).weight, self.detour);
            self.cover.tiles.push(Tile { slot, origin, cost, weighted, pieces, reads, detour });
        }
    }

    fn tile(&mut self, slot: Slot, origin: Origin, cost: f32, code: &[Piece]) {
        let start = self.cover.pieces.len();
        code.iter().for_each(|&piece| self.cover.pieces.push(piece));
        self.finish_tile(slot, origin, cost, start);
    }

    /// The class that a float source can read through modifiers in place of `class`, with whether
    /// it negates it and takes its absolute value. The last rule that matches wins. `fits` says
    /// whether the source has modifiers.
    pub fn modified(&mut self, class: Id, fits: impl FnOnce() -> bool) -> Option<(Id, bool, bool)> {
        let Graph { classes, rules, matcher, .. } = &mut *self.graph;
        let modifies = |node: &&Node| {
            node.len() == 1
                && node.op.declared().is_some_and(|op| rules.operator(op).is(Trait::Modifies))
        };
        if !classes.e_nodes(class).iter().any(|node| modifies(&node)) || !fits() {
            return None;
        }
        let result = |rule| rules.term(rules.rule(rule).result);
        let mut found = Vec::new();
        for &node in classes.e_nodes(class).iter().filter(modifies) {
            let node = classes.canonical(node);
            let root = Root { node, class: *classes.data(class), id: Some(classes.find(class)) };
            let wanted = |rule| matches!(result(rule), Term::Modified { .. });
            matcher.search(classes, &root, Kind::Select, wanted, &mut found);
        }
        let last = found.pop()?;
        let Term::Modified { slot, neg, abs } = result(last.rule) else { return None };
        self.graph.record(last.rule, last.bindings.get(slot), self.graph.classes.nodes().len());
        Some((last.bindings.get(slot), neg, abs))
    }

    fn expand(&mut self, item: u32) {
        let first = self.cover.tiles.len() as u32;
        let &Item { class, constant, leaf, bits, divergent, born, .. } =
            &self.cover.items[item as usize];
        let [lanes, wave] = [Bank::Lanes, Bank::Wave].map(|bank| Slot::new(item, bank));
        let words = self.cover.words(bits);
        self.graph.classes.analysis.now = born;
        self.graph.classes.analysis.generation = self.graph.classes.data(class).generation;
        self.cover.items[item as usize].tiles = first..first;
        self.encoded.clear();
        if let Some(value) = constant {
            let piece = self.cover.constant(self.cover.register_value(value, bits), words);
            let code = [piece, Piece::Copy, Piece::Result { step: 0, index: 0 }];
            let moves = if bits == 1 { 1.0 } else { f32::from(words) };
            self.tile(lanes, Origin::Constant, moves * (cost::MOVE + cost::VECTOR), &code);
            if bits != 1 {
                self.tile(wave, Origin::Constant, moves * cost::MOVE, &code);
            }
        } else if let Some(value) = leaf {
            self.expand_leaf(item, value);
        } else {
            // Rules add nodes as they are encoded, which may join this class.
            let mut index = 0;
            while let Some(&node) = self.graph.classes.e_nodes(class).get(index) {
                self.expand_node(item, node);
                index += 1;
            }
        }
        if !divergent && bits != 0 {
            let (to_lanes, to_wave) = match bits {
                1 => (cost::MOVE, cost::MOVE),
                _ => (
                    (cost::MOVE + cost::VECTOR) * f32::from(words),
                    cost::READ_LANE * f32::from(words),
                ),
            };
            for (slot, cost) in [(lanes, to_lanes), (wave, to_wave)] {
                let code =
                    [Piece::Slot(slot.twin()), Piece::Copy, Piece::Result { step: 0, index: 0 }];
                self.tile(slot, Origin::Copy, cost, &code);
            }
        }
        self.cover.items[item as usize].tiles = first..self.cover.tiles.len() as u32;
    }

    fn expand_leaf(&mut self, item: u32, value: Value) {
        if let Some(node) = self.skeleton.effect(self.graph, self.function, value) {
            let is_plain = self.function.access(value).is_some_and(|(_, access)| access.is_plain());
            let mode = self.graph.classes.analysis.machine.mode;
            self.graph.classes.analysis.machine.mode |=
                u32::from(is_plain) << Machine::PLAIN_ACCESS;
            self.expand_node(item, node);
            self.apply_flag_readers(item, value);
            self.graph.classes.analysis.machine.mode = mode;
            return;
        }
        let node = &self.function.nodes[value.index()];
        let banks: &[Bank] = match node.op {
            ssa::Op::Phi if !node.divergent && node.bits != 1 => &[Bank::Lanes, Bank::Wave],
            ssa::Op::Input(input) if !input.is_per_lane() => &[Bank::Wave],
            ssa::Op::Special(_) if !node.divergent && node.bits != 1 => &[Bank::Wave],
            ssa::Op::CallResult(_) if !node.divergent && node.bits != 1 => {
                let is_call =
                    matches!(self.function.nodes[node.args[0].index()].op, ssa::Op::Call(_));
                if is_call { &[Bank::Lanes] } else { &[Bank::Wave] }
            }
            _ => &[Bank::Lanes],
        };
        for &bank in banks {
            self.tile(Slot::new(item, bank), Origin::Given, 0.0, &[]);
        }
    }

    pub fn expand_node(&mut self, item: u32, node: Node) {
        let Some(op) = node.op.declared() else { return self.expand_structure(item, node) };
        let &Item { class, bits, divergent, .. } = &self.cover.items[item as usize];
        let node = self.graph.classes.canonical(node);
        let mut root = Root { node, class: *self.graph.classes.data(class), id: Some(class) };
        let mut matches = std::mem::take(&mut self.matches);
        let (earlier, is_scalar) = (self.encoded.len(), !divergent || bits <= 1);
        let mut candidates = std::mem::take(&mut self.candidates);
        candidates.clear();
        matcher::sift(&self.graph.classes, &node, &[Kind::Refine, Kind::Select], |candidate| {
            let role = self.roles.of(candidate.rule);
            if role.place == Place::Anywhere || role.place == Place::Scalar && is_scalar {
                let (gain, is_scalar, is_users) =
                    (role.gain, role.place == Place::Scalar, role.is_users);
                candidates.push(Prospect { candidate, gain, is_scalar, is_users });
            }
        });
        if let Some(Breadth { each, mut in_all }) = self.breadth {
            candidates.sort_by_key(|it| std::cmp::Reverse(it.gain));
            let mut left = [each; 2];
            for &Prospect { candidate, is_scalar, is_users, .. } in &candidates {
                let left = &mut left[usize::from(is_scalar)];
                if !is_users && (*left == 0 || in_all == 0) {
                    self.graph.refuse(candidate.rule, class, || {
                "rules that promise more had matched, and only `--search` tries them all".to_owned()
            });
                    continue;
                }
                self.graph.matcher.attempt(&self.graph.classes, &root, candidate, &mut matches);
                if matches.is_empty() {
                    continue;
                }
                if self.apply_new(item, earlier, &mut matches) && !is_users {
                    (*left, in_all) = (*left - 1, in_all - 1);
                }
                // A right side may have joined some classes.
                root.node = self.graph.classes.canonical(root.node);
            }
        } else {
            for &Prospect { candidate, .. } in &candidates {
                self.graph.matcher.attempt(&self.graph.classes, &root, candidate, &mut matches);
            }
            self.apply_new(item, earlier, &mut matches);
        }
        (self.matches, self.candidates) = (matches, candidates);
        if self.graph.rules.operator(op).is(Trait::Image) {
            self.lay_out_address(item, node);
        }
    }

    /// Applies and removes matches, and says whether any has code. The class's other forms made
    /// `encoded` up to `earlier`.
    fn apply_new(&mut self, item: u32, earlier: usize, matches: &mut Vec<Match>) -> bool {
        let (tiles, mut is_outdone) = (self.cover.tiles.len(), false);
        for found in matches.iter() {
            let key =
                (found.rule, found.bindings.fingerprint(self.graph.rules.rule(found.rule).slots));
            // Another form of the class may have given the same instructions over the same operands.
            let is_repeat = self.encoded[..earlier].contains(&key);
            let count = self.encoded.iter().filter(|(rule, _)| *rule == found.rule).count();
            if is_repeat
                || count >= MOST_NESTED_MATCHES && self.graph.rules.operations(found.rule).len() > 1
            {
                continue;
            }
            self.encoded.push(key);
            if self.is_outdone(item, found) {
                is_outdone = true;
                self.graph.refuse(found.rule, self.cover.items[item as usize].class, || {
                    "other code reads no more than it does, and costs no more".to_owned()
                });
            } else {
                self.apply(item, found);
            }
        }
        matches.clear();
        is_outdone || self.cover.tiles.len() > tiles
    }

    /// Whether an item has a tile that is as good as any from this match, whatever else is chosen.
    fn is_outdone(&mut self, item: u32, found: &Match) -> bool {
        let (cover, classes) = (&self.cover, &self.graph.classes);
        let mut tiles = cover.items[item as usize].tiles.start..cover.tiles.len() as u32;
        let Some(simple) = self.roles.of(found.rule).simple.filter(|_| !tiles.is_empty()) else {
            return false;
        };
        let is_read = |leaf: Slot| {
            let mut slots = (0..MAX_SLOTS as u8).take_while(|slot| simple.reads >> slot != 0);
            cover.item(leaf).divergent
                && slots.any(|slot| {
                    simple.reads >> slot & 1 != 0
                        && classes.data(found.bindings.get(slot)).item == Some(leaf.item())
                })
        };
        tiles.any(|index| {
            let tile = &cover.tiles[index as usize];
            tile.cost <= simple.least_cost
                && tile.slot.bank() == Bank::Lanes
                && tile.detour == 0
                && found.bindings.absorbed.is_none()
                && cover.leaves(index).all(is_read)
        })
    }

    fn apply_flag_readers(&mut self, item: u32, value: Value) {
        for found in self.skeleton.flagged_matches(value) {
            if self.roles.of(found.rule).place != Place::Nowhere {
                self.apply(item, found);
            }
        }
    }

    /// Gives an item the tiles of one match.
    fn apply(&mut self, item: u32, found: &Match) {
        let (rules, class) = (self.graph.rules, self.cover.items[item as usize].class);
        let (rule, before) = (rules.rule(found.rule), self.graph.classes.nodes().len());
        let (generation, detour) = (self.graph.classes.analysis.generation, self.detour);
        if rule.is_users {
            let has_code =
                self.cover.items[item as usize].tiles.start < self.cover.tiles.len() as u32;
            if !self.graph.affords(generation, has_code) {
                return self.graph.refuse(found.rule, class, || {
                    "users' rules made this value, and their budget is spent".to_owned()
                });
            }
            self.graph.classes.analysis.generation += 1;
        }
        if self.graph.shows_given(found, class) {
            if let Some(effect) = found.bindings.absorbed {
                let position = self.graph.classes.data(self.skeleton.class(effect)).anchor;
                self.take_detour(|detour| detour.absorbed = Some((effect, position)));
            }
            match rules.term(rule.result) {
                Term::Op { op, .. } if rules.operator(op).is(Trait::Effect) => {
                    self.replace_effect(item, found, None)
                }
                _ => self.encode(item, found),
            }
            self.graph.record(found.rule, class, before);
        }
        (self.graph.classes.analysis.generation, self.detour) = (generation, detour);
    }

    fn expand_structure(&mut self, item: u32, node: Node) {
        let &Item { bits, divergent, .. } = &self.cover.items[item as usize];
        let words = self.cover.words(bits);
        let first_result = Piece::Result { step: 0, index: 0 };
        if node.op == Op::FLAGGED {
            self.apply_flag_readers(item, Value(node.payload() as u32));
        }
        for bank in [Bank::Lanes, Bank::Wave].into_iter().take(if divergent { 1 } else { 2 }) {
            let (start, mut cost) = (self.cover.pieces.len(), 0.0);
            for &child in node.children() {
                let child = self.item(child);
                let &Item { constant, bits, .. } = &self.cover.items[child as usize];
                let piece = match constant {
                    Some(value) if node.op == Op::TUPLE => {
                        cost += cost::MOVE * f32::from(self.cover.words(bits));
                        self.cover.constant(value, self.cover.words(bits))
                    }
                    _ => Piece::Slot(Slot::new(child, bank)),
                };
                self.cover.pieces.push(piece);
            }
            let rest: &[Piece] = match node.op {
                Op::FREEZE | Op::FLAGGED => &[],
                Op::UNDEF if bits != 1 || bank == Bank::Lanes => &[Piece::Undef { words }],
                Op::TUPLE => &[Piece::Join { parts: node.len() as u8, bank }, first_result],
                Op::SLICE => &[Piece::Words { first: node.payload() as u8, words }, first_result],
                Op::SYMBOL if bank == Bank::Wave => {
                    cost = cost::SYMBOL;
                    &[Piece::Symbol(SymbolId(node.payload() as u32)), first_result]
                }
                _ => continue,
            };
            self.cover.pieces.extend(rest);
            self.finish_tile(Slot::new(item, bank), Origin::Structure, cost, start);
        }
    }
}
