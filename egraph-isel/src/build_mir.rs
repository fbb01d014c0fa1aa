//! Writes the chosen tiles out as machine IR, along the skeleton.

use egisel_isa::{Kind, Modifiers, Opcode, Target, abi};
use egisel_middle::ssa::{self, BlockId, Function, Value};
use egisel_mir::info::AccessId;
use egisel_mir::{self as mir, Class, Constraint, Instruction, Operand, Reg, Slice, Special};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::Selection;
use crate::cover::{Bank, Cover, Origin, Piece, Slot};
use crate::demand::{Demand, Need};
use crate::egraph::Position;
use crate::extract::Extraction;
use crate::import::Skeleton;
use crate::place::{Making, Placed, Placement};

/// What the emitter reads, apart from what it changes.
#[derive(Clone, Copy)]
struct Choices<'a> {
    function: &'a Function,
    target: &'a Target,
    skeleton: &'a Skeleton,
    cover: &'a Cover,
    extraction: &'a Extraction,
    placement: &'a Placement,
}

type Operands = SmallVec<[Operand; 3]>;
type Computation = (BlockId, Opcode, Operands, Modifiers);

/// One operand of one of a block's phis.
#[derive(Clone, Copy)]
struct Supply {
    block: usize,
    phi: usize,
    edge: usize,
    slot: Slot,
}

struct Emitter<'a> {
    plan: Choices<'a>,
    out: mir::Function,
    block: BlockId,
    /// By slot: where its value is, and the block that made it.
    values: Vec<Option<(Operand, BlockId)>>,
    inputs: Vec<Instruction>,
    /// The condition that SCC holds now.
    scc: Option<(Slot, Operand)>,
    /// The first result of each instruction that gives a value and a carry.
    twofold: FxHashMap<Computation, Operand>,
    /// What [`Emitter::compute`] has yet to do, each with whether its operands are ready.
    stack: Vec<(Slot, bool)>,
    /// The slots that meet the skeleton's demands, in the order in which it makes them.
    roots: std::iter::Zip<std::slice::Iter<'a, Demand>, std::slice::Iter<'a, Slot>>,
    /// When set, the tile behind each instruction, by block.
    sources: Option<&'a mut Vec<Vec<Option<u32>>>>,
    tile: Option<u32>,
    /// The value of the skeleton that has been reached.
    statement: Option<Value>,
}

pub(crate) fn emit<'a>(
    function: &'a Function,
    target: &'a Target,
    selection: &'a Selection,
    mut sources: Option<&'a mut Vec<Vec<Option<u32>>>>,
) -> mir::Function {
    let Selection { skeleton, cover, demands, extraction, placement } = selection;
    let plan = Choices { function, target, skeleton, cover, extraction, placement };
    let block = |(id, block): (BlockId, &ssa::Block)| mir::Block {
        predecessors: block.predecessors.clone(),
        loop_header: function.loops.loop_of(id),
        loop_depth: function.loops.depth(id),
        phis: Vec::with_capacity(block.phis.len()),
        instructions: Vec::with_capacity(block.body.len() + block.body.len() / 4),
        terminator: mir::Terminator::Unreachable,
    };
    let out = mir::Function {
        info: function.info.clone(),
        blocks: BlockId::all(function.blocks.len()).zip(&function.blocks).map(block).collect(),
        classes: Vec::with_capacity(function.nodes.len()),
        accesses: function.accesses.clone(),
    };
    if let Some(sources) = &mut sources {
        sources.resize(function.blocks.len(), Vec::new());
    }
    let mut emitter = Emitter {
        plan,
        out,
        block: BlockId(0),
        values: vec![None; plan.cover.items.len() * 2],
        inputs: Vec::new(),
        scc: None,
        twofold: FxHashMap::default(),
        stack: Vec::new(),
        roots: demands.iter().zip(&plan.extraction.roots),
        sources,
        tile: None,
        statement: None,
    };
    // For each block, the phi operands that it supplies.
    let mut supplies: Vec<Vec<Supply>> = vec![Vec::new(); function.blocks.len()];
    let mut rest = &placement.placed[..];
    let mut terminators = Vec::new();
    for index in 0..function.blocks.len() {
        let here = BlockId(index as u32);
        let count = rest.partition_point(|&(block, ..)| block == here);
        (emitter.block, emitter.scc) = (here, None);
        emitter.phis(&mut supplies);
        emitter.body(&rest[..count]);
        rest = &rest[count..];
        terminators.push(emitter.terminator_roots());
    }
    // Phis ask their predecessors for values only once all blocks have been seen.
    for (index, (supplies, roots)) in supplies.into_iter().zip(terminators).enumerate() {
        (emitter.block, emitter.scc) = (BlockId(index as u32), None);
        for Supply { block, phi, edge, slot } in supplies {
            emitter.out.blocks[block].phis[phi].operands[edge] = emitter.loose(slot);
        }
        emitter.out.blocks[index].terminator = emitter.terminator(&roots);
    }
    if let Some(sources) = emitter.sources {
        sources[0].splice(0..0, vec![None; emitter.inputs.len()]);
    }
    emitter.out.blocks[0].instructions.splice(0..0, emitter.inputs);
    emitter.out
}

fn words_of(operand: Operand) -> u8 {
    match operand {
        Operand::Reg(Slice { words, .. })
        | Operand::Const { words, .. }
        | Operand::Undef { words } => words,
        Operand::Exec => 2,
        Operand::Off => 0,
    }
}

/// The slice that holds all of `parts`, if they lie end to end in one register.
fn contiguous(parts: &[Operand]) -> Option<Slice> {
    let Operand::Reg(first) = parts[0] else { return None };
    parts[1..].iter().try_fold(first, |whole, part| match *part {
        Operand::Reg(next) if (next.reg, next.first) == (whole.reg, whole.first + whole.words) => {
            Some(Slice { words: whole.words + next.words, ..whole })
        }
        _ => None,
    })
}

impl<'a> Emitter<'a> {
    fn next_root(&mut self) -> Slot {
        *self.roots.next().expect("the skeleton is walked as it was for its demands").1
    }

    fn register(&mut self, class: Class) -> (Reg, Operand) {
        let reg = Reg(self.out.classes.len() as u32);
        self.out.classes.push(class);
        (reg, Operand::Reg(Slice { reg, first: 0, words: class.words() }))
    }

    fn class(&self, slot: Slot) -> Class {
        let bits = self.plan.cover.item(slot).bits;
        let words = self.plan.cover.words(bits);
        match (slot.bank(), bits) {
            (Bank::Wave, 1) => Class::Scc,
            (Bank::Wave, _) | (_, 1) => Class::Scalar(words),
            (Bank::Lanes, _) => Class::Vector(words),
        }
    }

    /// Appends an instruction, and gives its first result.
    fn push(
        &mut self,
        op: mir::Op,
        classes: &[Class],
        operands: Operands,
        modifiers: Modifiers,
        access: Option<AccessId>,
    ) -> Operand {
        if classes.contains(&Class::Scc) || matches!(op, mir::Op::Call(_) | mir::Op::Special(_)) {
            self.scc = None;
        }
        let mut results = SmallVec::new();
        classes.iter().for_each(|&class| results.push(self.register(class).0));
        let first = results.first().map_or(Operand::Off, |&reg| self.all_of(reg));
        let instruction =
            Instruction { op, results, operands, modifiers, access, origin: self.origin() };
        self.out.blocks[self.block.index()].instructions.push(instruction);
        if let Some(sources) = &mut self.sources {
            sources[self.block.index()].push(self.tile);
        }
        first
    }

    fn all_of(&self, reg: Reg) -> Operand {
        Operand::Reg(Slice { reg, first: 0, words: self.out.classes[reg.index()].words() })
    }

    /// One of an instruction's results, which have consecutive registers.
    fn result(&self, first: Operand, index: usize) -> Operand {
        match first {
            Operand::Reg(Slice { reg, .. }) if index > 0 => self.all_of(Reg(reg.0 + index as u32)),
            _ => first,
        }
    }

    /// Where the source first computed what is being emitted. Copies and constants are from nowhere.
    fn origin(&self) -> abi::Origin {
        let Choices { function, skeleton, cover, .. } = self.plan;
        let value = match self.tile.map(|tile| &cover.tiles[tile as usize]) {
            None => self.statement,
            Some(tile) if matches!(tile.origin, Origin::Rule(_)) => {
                skeleton.value_at(function, cover.item(tile.slot).born)
            }
            Some(_) => None,
        };
        abi::Origin(value.map_or(0, |value| function.pos(&function[value]).0))
    }

    fn pseudo(&mut self, op: mir::Op, class: Class, operands: &[Operand]) -> Operand {
        self.push(op, &[class], Operands::from_slice(operands), Modifiers::NONE, None)
    }

    fn phis(&mut self, supplies: &mut [Vec<Supply>]) {
        let (function, here) = (self.plan.function, self.block.index());
        for (index, phi) in function.blocks[here].phis.iter().enumerate() {
            let node = &function.nodes[phi.index()];
            let slot = self.next_root();
            let (result, value) = self.register(self.class(slot));
            self.values[slot.index()] = Some((value, self.block));
            for (edge, arg) in node.args.iter().enumerate() {
                if function.nodes[arg.index()].op != ssa::Op::Undef {
                    let (demand, &slot) = self.roots.next().expect("a phi demands its operands");
                    supplies[demand.block.index()].push(Supply {
                        block: here,
                        phi: index,
                        edge,
                        slot,
                    });
                }
            }
            let operands = smallvec![Operand::Undef { words: words_of(value) }; node.args.len()];
            let lane_mask = node.bits == 1 && node.divergent;
            self.out.blocks[here].phis.push(mir::Phi { result, lane_mask, operands });
        }
    }

    fn body(&mut self, mut placed: &[Placed]) {
        let function = self.plan.function;
        let body = &function.blocks[self.block.index()].body;
        let start = self.plan.skeleton.starts[self.block.index()];
        for (index, &value) in body.iter().enumerate() {
            while let [(_, position, slot), rest @ ..] = placed
                && *position <= start + index as Position
            {
                self.compute(*slot);
                placed = rest;
            }
            self.statement = Some(value);
            match function.nodes[value.index()].op {
                ssa::Op::Memory(..) | ssa::Op::Pinned(_) => {
                    let slot = self.next_root();
                    if self.plan.extraction.is_needed(slot) {
                        self.compute(slot);
                    }
                }
                ssa::Op::Fence(sync) => {
                    self.tile = None;
                    self.push(mir::Op::Fence(sync), &[], Operands::new(), Modifiers::NONE, None);
                }
                ssa::Op::Call(callee) => {
                    self.call(mir::Op::Call(callee), value, &body[index + 1..])
                }
                ssa::Op::Special(special) => {
                    self.call(mir::Op::Special(special), value, &body[index + 1..])
                }
                _ => {}
            }
        }
        placed.iter().for_each(|&(.., slot)| self.compute(slot));
    }

    /// A call, or an operation that the emitter expands. `after` is the rest of the block.
    fn call(&mut self, op: mir::Op, call: Value, after: &[Value]) {
        let function = self.plan.function;
        let node = &function.nodes[call.index()];
        let mut operands = Operands::new();
        for place in 0..node.args.len() {
            let slot = self.next_root();
            let operand = self.loose(slot);
            let is_callee =
                place == 0 && matches!(op, mir::Op::Call(mir::Call { callee: None, .. }));
            operands.push(if is_callee { self.aligned(operand) } else { operand });
        }
        // Each result that is used, with its place among all of them.
        let own = (node.bits != 0).then_some(0);
        let taken = after.iter().map_while(|value| match function.nodes[value.index()].op {
            ssa::Op::CallResult(place) => Some(place as usize),
            _ => None,
        });
        let used: Vec<_> =
            own.into_iter().chain(taken).map(|place| (place, self.next_root())).collect();
        let mut classes: Vec<Class> = match op {
            mir::Op::Special(Special::Assembly(index)) => {
                let class = |result: &Constraint| match *result {
                    Constraint::Register { class, .. } => class,
                    Constraint::Fixed(_, words) | Constraint::Accumulators { words, .. } => {
                        Class::Vector(words)
                    }
                    Constraint::Tied(_) | Constraint::Immediate => Class::Vector(1),
                };
                function.info.assembly[index as usize].results.iter().map(class).collect()
            }
            _ => {
                vec![Class::Vector(1); used.iter().map(|&(place, _)| place + 1).max().unwrap_or(0)]
            }
        };
        used.iter().for_each(|&(place, slot)| classes[place] = self.class(slot));
        self.tile = None;
        let first = self.push(op, &classes, operands, Modifiers::NONE, None);
        for (place, slot) in used {
            self.values[slot.index()] = Some((self.result(first, place), self.block));
        }
    }

    fn terminator_roots(&mut self) -> SmallVec<[(Need, Slot); 1]> {
        let block = &self.plan.function.blocks[self.block.index()];
        let count = block.terminator.values().len();
        self.roots.by_ref().take(count).map(|(demand, &slot)| (demand.need, slot)).collect()
    }

    fn terminator(&mut self, roots: &[(Need, Slot)]) -> mir::Terminator {
        match self.plan.function.blocks[self.block.index()].terminator {
            ssa::Terminator::Jump(to) => mir::Terminator::Jump(mir::BlockId(to.0)),
            ssa::Terminator::Branch { then, otherwise, .. } => mir::Terminator::Branch {
                condition: self.read(roots[0].1),
                uniform: roots[0].0 == Need::Condition { divergent: false },
                then: mir::BlockId(then.0),
                otherwise: mir::BlockId(otherwise.0),
            },
            ssa::Terminator::Return(_) => {
                mir::Terminator::Return(roots.iter().map(|&(_, slot)| self.loose(slot)).collect())
            }
            ssa::Terminator::Unreachable => mir::Terminator::Unreachable,
        }
    }

    /// Emits a value that is computed once, after whichever of its operands are still to come.
    fn compute(&mut self, slot: Slot) {
        let Choices { cover, extraction, placement, .. } = self.plan;
        let is_remade = |slot: Slot| placement.making[slot.index()] != Making::Once;
        let base = self.stack.len();
        self.stack.push((slot, false));
        while self.stack.len() > base
            && let Some((slot, ready)) = self.stack.pop()
        {
            if ready {
                self.values[slot.index()] = Some((self.run(slot), self.block));
            } else if is_remade(slot) || self.values[slot.index()].is_none() {
                if !is_remade(slot) {
                    self.stack.push((slot, true));
                }
                for leaf in cover.leaves(extraction.choice(slot)).rev() {
                    if is_remade(leaf) || self.values[leaf.index()].is_none() {
                        self.stack.push((leaf, false));
                    }
                }
            }
        }
    }

    /// A slot's register, for an instruction that is about to be appended.
    #[inline]
    fn read(&mut self, slot: Slot) -> Operand {
        match (self.plan.placement.making[slot.index()], self.values[slot.index()]) {
            (Making::Once, Some((value, _))) => value,
            _ => self.make(slot),
        }
    }

    fn make(&mut self, slot: Slot) -> Operand {
        let Choices { function, skeleton, cover, placement, .. } = self.plan;
        let making = placement.making[slot.index()];
        if making == Making::Once {
            self.compute(slot);
            return self.values[slot.index()].expect("it has just been computed").0;
        }
        if cover.is_scc(slot) {
            let held = self.scc.filter(|&(held, _)| held == slot);
            let value = held.map_or_else(|| self.run(slot), |(_, value)| value);
            self.scc = Some((slot, value));
            return value;
        }
        let anchor = skeleton.blocks[cover.item(slot).anchor as usize];
        let home = function.loops.hoisted(self.block, anchor);
        let serves = |&(_, block): &(Operand, BlockId)| {
            block == home
                || making == Making::EachPath
                    && function.loops.dominators.common(block, home) == block
        };
        if let Some((value, _)) = self.values[slot.index()].filter(serves) {
            return value;
        }
        self.compute(slot);
        let value = if home == self.block {
            self.run(slot)
        } else {
            let here = (std::mem::replace(&mut self.block, home), self.scc.take());
            let value = self.run(slot);
            (self.block, self.scc) = here;
            value
        };
        self.values[slot.index()] = Some((value, home));
        value
    }

    /// The same, for a place that takes a constant or a scalar as well as a vector.
    fn loose(&mut self, slot: Slot) -> Operand {
        let Choices { cover, extraction, .. } = self.plan;
        let item = cover.item(slot);
        if let Some(value) = item.constant {
            let bits = cover.register_value(value, item.bits);
            return Operand::Const { bits, words: cover.words(item.bits) };
        }
        let copied = cover.tiles[extraction.choice(slot) as usize].origin == Origin::Copy;
        self.read(if copied && slot.bank() == Bank::Lanes && item.bits != 1 {
            slot.twin()
        } else {
            slot
        })
    }

    /// An instruction can name only a register, and a tuple only where its file lets one start.
    fn aligned(&mut self, operand: Operand) -> Operand {
        match operand {
            Operand::Reg(Slice { reg, first, words })
                if matches!(self.out.classes[reg.0 as usize], Class::Scalar(_))
                    && first % words.min(4).next_power_of_two() != 0 =>
            {
                self.pseudo(mir::Op::Copy, Class::Scalar(words), &[operand])
            }
            Operand::Reg(Slice { reg, first, words: words @ 2.. })
                if matches!(self.out.classes[reg.0 as usize], Class::Vector(_))
                    && u32::from(first) % self.plan.target.vgpr_tuple_alignment != 0 =>
            {
                self.pseudo(mir::Op::Copy, Class::Vector(words), &[operand])
            }
            _ => operand,
        }
    }

    /// Emits a slot's tile.
    fn run(&mut self, slot: Slot) -> Operand {
        let Choices { function, cover, extraction, .. } = self.plan;
        let tile = extraction.choice(slot);
        let node = cover.item(slot).leaf.map(|value| &function.nodes[value.index()]);
        if let (Origin::Given, Some(ssa::Op::Input(input))) =
            (cover.tiles[tile as usize].origin, node.map(|node| node.op))
        {
            let (reg, value) = self.register(self.class(slot));
            let (op, modifiers) = (mir::Op::Input(input), Modifiers::NONE);
            let (results, operands) = (smallvec![reg], smallvec![]);
            self.inputs.push(Instruction {
                op,
                results,
                operands,
                modifiers,
                access: None,
                origin: Default::default(),
            });
            return value;
        }
        let absorbed = cover.detour(tile).absorbed.map(|(value, _)| &function[value]);
        let access = absorbed.or(node).and_then(|node| match node.op {
            ssa::Op::Memory(_, access) => Some(access),
            _ => None,
        });
        let scope = absorbed.or(node).map_or(0, |node| node.scope);
        let code = cover.code(tile);
        self.read_ahead_of_carry(code);
        let mut steps: SmallVec<[Operand; 8]> = SmallVec::new();
        let mut start = 0;
        for (index, &piece) in code.iter().enumerate() {
            let pieces = &code[start..index];
            let first = match piece {
                Piece::Instruction { opcode, modifiers } => {
                    let operands = self.operands(pieces, &steps, Self::read);
                    self.tile = Some(tile);
                    let mut modifiers = cover.modifiers[modifiers as usize];
                    modifiers.scope |= if opcode.def().memory.is_some() { scope } else { 0 };
                    self.instruction(slot, opcode, operands, modifiers, access)
                }
                Piece::Join { bank, .. } => {
                    let parts = self.operands(pieces, &steps, Self::loose);
                    self.tile = Some(tile);
                    self.join(&parts, bank)
                }
                Piece::Words { first, words } => {
                    match self.operand(pieces[0], &steps, Self::read) {
                        Operand::Reg(whole) => {
                            Operand::Reg(Slice { first: whole.first + first, words, ..whole })
                        }
                        _ => Operand::Undef { words },
                    }
                }
                Piece::Copy => {
                    let source = self.operand(pieces[0], &steps, Self::read);
                    self.tile = Some(tile);
                    self.pseudo(mir::Op::Copy, self.class(slot), &[source])
                }
                Piece::Symbol(symbol) => {
                    let (op, classes) =
                        (mir::Op::SymbolAddress(symbol), [Class::Scalar(2), Class::Scc]);
                    self.tile = Some(tile);
                    self.push(op, &classes, Operands::new(), Modifiers::NONE, None)
                }
                _ => continue,
            };
            steps.push(first);
            start = index + 1;
        }
        code[start..].last().map_or(Operand::Off, |&piece| self.operand(piece, &steps, Self::read))
    }

    /// Where SCC passes between a tile's instructions, makes their operands first: one that was
    /// made in between could overwrite it.
    fn read_ahead_of_carry(&mut self, code: &[Piece]) {
        let cover = self.plan.cover;
        let mut definitions = code.iter().filter_map(|piece| match piece {
            Piece::Instruction { opcode, .. } => Some(opcode.def()),
            _ => None,
        });
        let passes_scc = definitions.any(|def| def.results.iter().any(|it| it.kind == Kind::Scc))
            && definitions.any(|def| def.sources.iter().any(|it| it.kind == Kind::Scc));
        if !passes_scc {
            return;
        }
        let ends_step = |piece: &Piece| {
            use Piece::*;
            matches!(piece, Instruction { .. } | Join { .. } | Words { .. } | Copy | Symbol(_))
        };
        for step in code.split_inclusive(ends_step) {
            let is_join = matches!(step.last(), Some(Piece::Join { .. }));
            for &piece in step {
                match piece {
                    Piece::Slot(slot) if cover.is_scc(slot) => {}
                    Piece::Slot(slot) if is_join => _ = self.loose(slot),
                    Piece::Slot(slot) => _ = self.read(slot),
                    _ => {}
                }
            }
        }
    }

    #[inline]
    fn operand(
        &mut self,
        piece: Piece,
        steps: &[Operand],
        read: impl Fn(&mut Self, Slot) -> Operand,
    ) -> Operand {
        match piece {
            Piece::Slot(slot) => read(self, slot),
            Piece::Const { index, words } => {
                Operand::Const { bits: self.plan.cover.constants[index as usize], words }
            }
            Piece::Undef { words } => Operand::Undef { words },
            Piece::Result { step, index } => self.result(steps[usize::from(step)], index.into()),
            Piece::Exec => Operand::Exec,
            _ => Operand::Off,
        }
    }

    #[inline]
    fn operands(
        &mut self,
        pieces: &[Piece],
        steps: &[Operand],
        read: impl Fn(&mut Self, Slot) -> Operand + Copy,
    ) -> Operands {
        let (mut operands, mut scc) = (Operands::with_capacity(pieces.len()), None);
        for &piece in pieces {
            // SCC comes last, so that nothing else can overwrite it.
            if matches!(piece, Piece::Slot(slot) if self.plan.cover.is_scc(slot)) {
                scc = Some(operands.len());
                operands.push(Operand::Off);
            } else {
                operands.push(self.operand(piece, steps, read));
            }
        }
        if let Some(place) = scc {
            operands[place] = self.operand(pieces[place], steps, read);
        }
        operands
    }

    fn join(&mut self, parts: &[Operand], bank: Bank) -> Operand {
        let words = parts.iter().map(|&part| words_of(part)).sum();
        let vector =
            |slice: &Slice| matches!(self.out.classes[slice.reg.0 as usize], Class::Vector(_));
        match contiguous(parts).filter(|whole| vector(whole) == (bank == Bank::Lanes)) {
            Some(whole) => Operand::Reg(whole),
            None if bank == Bank::Lanes => self.pseudo(mir::Op::Join, Class::Vector(words), parts),
            None => self.pseudo(mir::Op::Join, Class::Scalar(words), parts),
        }
    }

    fn instruction(
        &mut self,
        slot: Slot,
        opcode: Opcode,
        mut operands: Operands,
        modifiers: Modifiers,
        access: Option<AccessId>,
    ) -> Operand {
        let (def, target) = (opcode.def(), self.plan.target);
        for index in 0..operands.len() {
            // The same scalar twice must stay the same, for the constant bus.
            let earlier = operands[index];
            if matches!(earlier, Operand::Reg(Slice { first: 1.., words: 2.., .. })) {
                let aligned = self.aligned(earlier);
                operands
                    .iter_mut()
                    .filter(|operand| **operand == earlier)
                    .for_each(|o| *o = aligned);
            }
        }
        let class = |result: &egisel_isa::OperandDef| match result.kind {
            // An image instruction's result is as long as its modifiers say.
            Kind::Vgpr if result.bits == 0 => self.class(slot),
            Kind::Vgpr => Class::Vector(result.dwords(target)),
            Kind::Scc => Class::Scc,
            _ => Class::Scalar(result.dwords(target)),
        };
        let classes = &mut [Class::Scc; egisel_isa::MAX_OPERANDS][..def.results.len()];
        classes.iter_mut().zip(def.results).for_each(|(place, result)| *place = class(result));
        let access = access.filter(|_| def.memory.is_some());
        let op = mir::Op::Machine(opcode);
        if !matches!(def.results, [_, second] if second.kind == Kind::Mask) {
            return self.push(op, classes, operands, modifiers, access);
        }
        // Two tiles may want its two results.
        let mut key = (self.block, opcode, Operands::from_slice(&operands), modifiers);
        if let Some(&first) = self.twofold.get(&key) {
            return first;
        }
        let first = self.push(op, classes, operands, modifiers, access);
        self.twofold.insert(key.clone(), first);
        if let Some(commuted) = def.commuted {
            key.2.swap(0, 1);
            self.twofold.insert((key.0, commuted, key.2, modifiers.commuted()), first);
        }
        first
    }
}
