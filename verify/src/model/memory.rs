//! Both sides of a rule must touch the same bytes of the same address space, in the same way.
//!
//! Each side's accesses are laid end to end and compared place by place, so instructions may split
//! an access that is neither atomic nor volatile, or merge neighbours, as long as they keep the
//! order. Each instruction must get the alignment that it needs.

use egisel_isa::meaning::Output;
use egisel_isa::{self as isa, Def, Feature, Field, Flags, Modifiers, Slot};
use egisel_rule_lang::expr::{Machine, NodeId, Prim};
use egisel_rule_lang::{AccessKind, Expr, MAX_ARGS, Operator, Space};

use super::instruction::{Issued, Outputs, output};
use super::{Model, Wide};
use crate::claim::Role;

/// The high halves of the flat addresses of LDS and scratch. No rule can name the real ones.
const APERTURES: [u64; 2] = [0x0001_0000, 0x0002_0000];

#[derive(Default)]
pub(super) struct Accesses {
    left: Vec<Touch>,
    right: Vec<Touch>,
    /// What memory holds under the left side's accesses, end to end.
    contents: Wide,
}

#[derive(Clone)]
struct Touch {
    space: Space,
    kind: isa::Access,
    address: NodeId,
    /// What a flat instruction picks its aperture from.
    base: Option<NodeId>,
    bytes: u16,
    written: Wide,
    /// Whether what it writes is poison.
    excuse: NodeId,
}

/// The modifiers that leave an access the same access.
const HARMLESS: [Field; 7] =
    [Field::Offset, Field::Offset0, Field::Offset1, Field::Glc, Field::Slc, Field::Dlc, Field::Sc1];

fn total_bytes(touches: &[Touch]) -> u16 {
    touches.iter().map(|touch| touch.bytes).sum()
}

impl Model<'_> {
    /// 0 for global memory, 1 for LDS and 2 for scratch.
    fn aperture(&mut self, address: NodeId) -> NodeId {
        let high = self.graph.extract(address, 32, 32);
        let [local, private] = APERTURES.map(|base| self.graph.op_constant(Prim::Eq, high, base));
        self.graph.concat(private, local)
    }

    /// Whether no aperture begins or ends between two flat addresses, as within one object.
    pub(super) fn in_one_region(&mut self, addresses: [NodeId; 2]) -> NodeId {
        let mut agreements = Vec::new();
        for border in APERTURES.into_iter().flat_map(|base| [base << 32, (base + 1) << 32]) {
            let below = addresses.map(|address| self.graph.op_constant(Prim::ULt, address, border));
            agreements.push(self.op(Prim::Eq, below));
        }
        self.all(agreements)
    }

    /// Whether any argument that an operator's expression reads is poison.
    pub(super) fn poison_of(&mut self, expr: Expr, poisons: &[NodeId]) -> NodeId {
        let inputs = self.set.nodes(expr).iter().filter(|node| node.prim == Prim::Input);
        let read: Vec<_> =
            inputs.filter_map(|node| poisons.get(node.value as usize).copied()).collect();
        self.any(read)
    }

    /// Whether an access has the alignment that it needs in a space.
    fn is_aligned(&mut self, touch: &Touch, space: Space) -> NodeId {
        use Feature::*;
        let (space, features): (_, &[Feature]) = match space {
            Space::Flat => {
                (isa::Space::Flat, &[MultiDwordFlatScratch, LdsMisalignedBug, UnalignedAccess])
            }
            Space::Global => (isa::Space::Global, &[UnalignedAccess]),
            Space::Constant => (isa::Space::Constant, &[]),
            Space::Local => (isa::Space::Lds, &[]),
            Space::Private => (isa::Space::Scratch, &[ScratchInsts, UnalignedAccess]),
        };
        features.iter().for_each(|&feature| _ = self.has(feature));
        let bytes = u32::from(touch.bytes);
        let least = if touch.kind == isa::Access::Atomic {
            Some(bytes)
        } else {
            self.target.least_alignment(space, bytes)
        };
        let Some(least) = least else { return self.graph.constant(0, 1) };
        let low = self.graph.op_constant(Prim::And, touch.address, u64::from(least) - 1);
        self.graph.op_constant(Prim::Eq, low, 0)
    }

    /// Records an operator's accesses, and gives what it reads.
    pub(super) fn operator_accesses(
        &mut self,
        operator: &Operator,
        is_left: bool,
        args: &[Wide],
        poisons: &[NodeId],
    ) -> Wide {
        let mut inputs: Vec<_> = args.iter().map(|arg| self.low_part(arg)).collect();
        inputs.resize(MAX_ARGS + 1, 0);
        let mut read = Wide::new();
        let mut extension = Prim::Zext;
        for access in operator.accesses {
            let bits = 8 * access.bytes;
            let old = if is_left {
                self.fresh("memory", bits, Role::Surroundings)
            } else {
                self.contents_ahead(bits)
            };
            inputs[MAX_ARGS] = self.low_part(&old);
            let (kind, written) = match (access.kind, self.set.nodes(access.data)) {
                (AccessKind::Load | AccessKind::SignedLoad, _) => (isa::Access::Load, Wide::new()),
                (AccessKind::Store, [lone]) if lone.prim == Prim::Input => {
                    (isa::Access::Store, args[lone.value as usize].clone())
                }
                (AccessKind::Store, _) => {
                    (isa::Access::Store, vec![self.splice(access.data, &inputs)])
                }
                (AccessKind::Atomic, _) => {
                    (isa::Access::Atomic, vec![self.splice(access.data, &inputs)])
                }
            };
            if access.kind == AccessKind::SignedLoad {
                extension = Prim::Sext;
            }
            let address = self.splice(access.address, &inputs);
            let (space, bytes) = (access.space, access.bytes);
            let excuse = self.poison_of(access.data, poisons);
            let touch = Touch { space, kind, address, base: None, bytes, written, excuse };
            if is_left {
                let (is_poison, is_aligned) =
                    (self.poison_of(access.address, poisons), self.is_aligned(&touch, space));
                let defined = operator.defined.map(|defined| self.splice(defined, &inputs));
                // A lane has far less private memory than this.
                let exists = (space == Space::Private)
                    .then(|| self.graph.op_constant(Prim::ULt, address, 1 << 31));
                for holds in
                    [self.not(is_poison), is_aligned].into_iter().chain(defined).chain(exists)
                {
                    self.assume(holds);
                }
                self.memory.contents.extend(&old);
            }
            if is_left { &mut self.memory.left } else { &mut self.memory.right }.push(touch);
            read.extend(old);
        }
        if (self.width(&read) + 1..=64).contains(&operator.bits) {
            let narrow = self.low_part(&read);
            return vec![self.graph.convert(extension, operator.bits as u8, &[narrow])];
        }
        read
    }

    /// What the next instruction finds in memory, given that it touches the right bytes.
    pub(super) fn next_contents(&mut self, def: &Def) -> Wide {
        let each = def.memory.map_or(0, |memory| 8 * u16::from(memory.bytes));
        self.contents_ahead(if def.has(Flags::PAIR) { 2 * each } else { each })
    }

    fn contents_ahead(&mut self, bits: u16) -> Wide {
        let (start, contents) = (8 * total_bytes(&self.memory.right), self.memory.contents.clone());
        let step = if bits == 64 { 64 } else { 32 };
        let part = |low: u16| self.slice(&contents, start + low, (bits - low).min(step) as u8);
        (0..bits).step_by(step.into()).map(part).collect()
    }

    pub(super) fn instruction_accesses(&mut self, issued: &Issued, outputs: &Outputs) {
        let def = issued.opcode.def();
        let Some(memory) = def.memory else { return };
        let source = |slot| def.source_index(slot).map(|index| issued.sources[index].clone());
        let (space, base) = match memory.space {
            isa::Space::Flat => (Space::Flat, source(Slot::Addr).map(|addr| self.low_part(&addr))),
            isa::Space::Global => (Space::Global, None),
            isa::Space::Constant => (Space::Constant, None),
            isa::Space::Lds => (Space::Local, None),
            isa::Space::Scratch => (Space::Private, None),
            isa::Space::Buffer | isa::Space::Image => {
                return self.refuse(format!(
                    "`{}` goes through a descriptor, and the pattern does not",
                    def.name
                ));
            }
        };
        for (which, data) in [(Output::Address, Slot::Data), (Output::Address1, Slot::Data1)] {
            let Some(address) = output(outputs, which) else { continue };
            let stored = output(outputs, Output::Stored).map(|node| vec![node]);
            let written = stored.or_else(|| source(data)).unwrap_or_default();
            let (kind, bytes) = (memory.access, memory.bytes.into());
            let excuse = self.graph.constant(0, 1);
            self.memory.right.push(Touch { space, kind, address, base, bytes, written, excuse });
        }
        for &(field, value) in &issued.fields {
            // An atomic's cache bits say whether it returns, and how far its order reaches.
            let is_scope =
                memory.access == isa::Access::Atomic && matches!(field, Field::Glc | Field::Sc1);
            if is_scope || !HARMLESS.contains(&field) {
                let is_unset =
                    self.graph.op_constant(Prim::Eq, value, Modifiers::NONE.get(field) as u64);
                self.require(
                    is_unset,
                    &format!("`:{}` changes what `{}` does", field.name(), def.name),
                );
            }
        }
        if let Some(&(_, offset)) = issued.fields.iter().find(|(field, _)| *field == Field::Offset)
        {
            self.avoid_offset_bugs(def, space, offset);
        }
    }

    fn avoid_offset_bugs(&mut self, def: &Def, space: Space, offset: NodeId) {
        let (bug, safe) = match space {
            Space::Flat => {
                // The field's width depends on this feature, so it is worth trying both ways.
                self.has(Feature::FlatInstOffsets);
                (Feature::FlatSegmentOffsetBug, self.graph.op_constant(Prim::Eq, offset, 0))
            }
            Space::Private if def.source_index(Slot::Saddr).is_some() => {
                let negative = self.graph.op_constant(Prim::SLt, offset, 0);
                (Feature::NegativeScratchOffsetBug, self.not(negative))
            }
            _ => return,
        };
        if self.has(bug) {
            let failure = format!("this offset goes wrong on a target with `{}`", bug.name());
            self.check(safe, &failure, None, ["offset", ""], [offset; 2]);
        }
    }

    pub(super) fn compare_accesses(&mut self) {
        let (left, right) = (self.memory.left.clone(), self.memory.right.clone());
        let (wanted, touched) = (total_bytes(&left), total_bytes(&right));
        if wanted != touched {
            return self.refuse(format!(
                "the left side touches {wanted} bytes of memory, and the right {touched}"
            ));
        }
        let (mut i, mut j, mut place) = (0, 0, 0);
        while place < wanted {
            let starts = [total_bytes(&left[..i]), total_bytes(&right[..j])];
            let ends = [starts[0] + left[i].bytes, starts[1] + right[j].bytes];
            let end = ends[0].min(ends[1]);
            self.compare_overlap(
                [&left[i], &right[j]],
                starts.map(|start| place - start),
                end - place,
            );
            (i, j, place) = (i + usize::from(end == ends[0]), j + usize::from(end == ends[1]), end);
        }
    }

    /// Compares `bytes` of two accesses, from `skips` bytes into each.
    fn compare_overlap(&mut self, [left, right]: [&Touch; 2], skips: [u16; 2], bytes: u16) {
        if left.kind != right.kind
            || (left.kind == isa::Access::Atomic && left.bytes != right.bytes)
        {
            let [left, right] =
                [left, right].map(|it| format!("{}-byte {:?}", it.bytes, it.kind).to_lowercase());
            return self.refuse(format!("the left side is a {left}, and the right a {right}"));
        }
        let is_global = matches!(left.space, Space::Global | Space::Constant);
        if (left.space, right.space) == (Space::Global, Space::Constant) {
            return self.refuse("the scalar cache does not see the kernel's own stores, so it can serve only `load-constant`".to_owned());
        }
        if left.space != right.space
            && !(is_global && matches!(right.space, Space::Global | Space::Flat))
        {
            let (left, right) = (left.space.name(), right.space.name());
            return self
                .refuse(format!("the left side is in {left} memory, and the right in {right}"));
        }
        let addresses = [(left, skips[0]), (right, skips[1])].map(|(touch, skip)| {
            let address = self.graph.op_constant(Prim::Add, touch.address, skip.into());
            self.graph.resize(address, 64)
        });
        if skips[0] > 0 {
            let is_plain = self.mode(Machine::PLAIN_ACCESS.into());
            self.require(is_plain, "it splits an access that may be atomic or volatile, unless a guard says `(mode plain-access)`");
            // An access lies within one object.
            let start = self.graph.resize(left.address, 64);
            let unwrapped = self.op(Prim::ULt, [start, addresses[0]]);
            let together = self.in_one_region([start, addresses[0]]);
            self.assume(unwrapped);
            self.assume(together);
        }
        let same = self.op(Prim::Eq, addresses);
        let names = ["left address", "right address"];
        self.check(same, "the two sides touch different addresses", None, names, addresses);
        if skips[1] == 0 {
            // A flat instruction needs of global memory only what that does.
            let holds = self.is_aligned(
                right,
                if is_global && right.space == Space::Flat { Space::Global } else { right.space },
            );
            let failure =
                format!("its {}-byte access may lack the alignment that it needs", right.bytes);
            self.check(holds, &failure, None, ["address", ""], [addresses[1]; 2]);
        }
        if let Some(base) = right.base {
            let apertures = [self.aperture(addresses[0]), self.aperture(base)];
            if is_global {
                let global = self.graph.op_constant(Prim::Eq, apertures[0], 0);
                self.assume(global);
            }
            let same = self.op(Prim::Eq, apertures);
            let failure =
                "the base register, which picks the address space, leaves the address's aperture";
            self.check(same, failure, None, ["address", "base register"], [addresses[0], base]);
        }
        if left.kind != isa::Access::Load {
            let step = if bytes <= 8 { 8 } else { 4 };
            for low in (0..bytes).step_by(step.into()) {
                let width = 8 * (bytes - low).min(step) as u8;
                let [wanted, written] = [(left, skips[0]), (right, skips[1])]
                    .map(|(touch, skip)| self.slice(&touch.written, 8 * (skip + low), width));
                let data = [wanted, self.settled(written)];
                let ways = [self.same_but_for_open_bits(data[0], data[1]), left.excuse];
                let same = self.any(ways);
                self.check(
                    same,
                    "the two sides write different data",
                    None,
                    ["left writes", "right writes"],
                    data,
                );
            }
        }
    }
}
