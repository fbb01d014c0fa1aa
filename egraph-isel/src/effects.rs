//! Rules that make one effect of another.
//!
//! An effect has no place in the e-graph, so the other is tiled at once, as another form of the same
//! item. The rules for `image-address` serve every access to an image.

use egg::{Id, Language};
use egisel_isa::Opcode;
use egisel_rule_lang::{Flags, Kind, Term};
use smallvec::SmallVec;

use crate::cover::Detour;
use crate::egraph::{self, Known};
use crate::matcher::{Match, Root};
use crate::node::{MAX_ARITY, Node};
use crate::tiling::Tiler;

/// How many such rules may follow one another.
const LONGEST_DETOUR: usize = 3;

impl<'a, 'g: 'a> Tiler<'a, 'g> {
    /// Changes how the next tiles came about.
    pub(crate) fn take_detour(&mut self, change: impl FnOnce(&mut Detour)) {
        let mut detour = self.cover.detours[self.detour as usize].clone();
        change(&mut detour);
        self.detour = self.cover.detours.len() as u32;
        self.cover.detours.push(detour);
    }

    /// Tiles the effect on a rule's right side. That of an `image-address` is `access`, with another
    /// address and control.
    pub(crate) fn replace_effect(&mut self, item: u32, found: &Match, access: Option<Node>) {
        let (rules, earlier) = (self.graph.rules, &self.cover.detours[self.detour as usize].rules);
        let Term::Op { mut op, args, .. } = rules.term(rules.rule(found.rule).result) else {
            return;
        };
        if earlier.len() >= LONGEST_DETOUR || earlier.contains(&found.rule) {
            return;
        }
        let mut children: SmallVec<[Id; MAX_ARITY]> =
            args.iter().map(|&arg| self.graph.build(arg, &found.bindings)).collect();
        if let Some(access) = access {
            let [address, control] = [children[0], children[1]];
            children = access.children().into();
            (children[0], children[access.len() - 1]) = (address, control);
            let widths: SmallVec<[u16; MAX_ARITY]> =
                children.iter().map(|&id| self.graph.classes.data(id).bits).collect();
            let name = access.op.declared().map_or("", |op| rules.operator(op).name);
            let Some(resized) = rules.find_operator(name, &widths, access.bits) else { return };
            op = resized;
        }
        self.take_detour(|detour| detour.rules.push(found.rule));
        let node = egraph::operation(&self.graph.classes, op, Flags::NONE, &children);
        self.note_stand_in(item, node);
        self.expand_node(item, node);
    }

    fn note_stand_in(&mut self, item: u32, node: Node) {
        if self.graph.history.is_some() {
            self.graph.stand_ins.push((self.cover.items[item as usize].class, node));
        }
    }

    /// Tiles an access to an image with each other address that the rules offer.
    pub(crate) fn lay_out_address(&mut self, item: u32, access: Node) {
        let rules = self.graph.rules;
        let request = access.op.declared().and_then(|op| rules.request(op));
        let Some(opcode) = request.and_then(|it| Opcode::by_name(it.operation)) else { return };
        let shape = self.graph.constant(opcode.def().address_shape().into(), 32);
        let children = [access.children()[0], access.children()[access.len() - 1], shape];
        let widths = children.map(|id| self.graph.classes.data(id).bits);
        let Some(op) = rules.find_operator("image-address", &widths, 0) else { return };
        let class = self.cover.items[item as usize].class;
        let node = egraph::operation(&self.graph.classes, op, Flags::NONE, &children);
        self.note_stand_in(item, node);
        let root = Root { node, class: *self.graph.classes.data(class), id: None };
        let mut matches = Vec::new();
        self.graph.matcher.search(&self.graph.classes, &root, Kind::Refine, |_| true, &mut matches);
        for found in &matches {
            let (before, detour) = (self.graph.classes.nodes().len(), self.detour);
            if self.graph.shows_given(found, class) {
                self.replace_effect(item, found, Some(access));
                self.graph.record(found.rule, class, before);
            }
            self.detour = detour;
        }
    }
}
