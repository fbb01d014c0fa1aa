//! The dependence graph of a function's blocks, with the register words that each node touches.
//!
//! A node is one instruction or, where SCC is live, the whole run from its definition to its last
//! use. So no order of the nodes can make two SCC lifetimes overlap.

use std::ops::Range;

use egisel_isa::timing::{self, Reading};
use egisel_isa::{Opcode, Target, Unit, op};
use egisel_mir::liveness::{LiveOut, Pressure, SCALAR, bank_and_size, live_out};
use egisel_mir::{
    Block, Class, Function, Instruction, Op, Operand, Reg, Slice, Special, Terminator,
};

use super::barriers::{self, Barriers};

use super::memory::{MemoryEffect, MemoryOrder};

pub const NONE: u32 = u32::MAX;
pub struct DagNode {
    /// Within its block.
    pub instructions: Range<u32>,
    pub cycles: u32,
    /// How long it keeps the matrix unit.
    pub matrix_cycles: u32,
    /// Cycles after its issue until its results can be read.
    pub latency: u32,
    /// The length of the longest chain of nodes before it.
    pub depth: u32,
    /// The words that it defines and that something reads later.
    pub defined: Pressure,
    /// Whether it defines a word that is read after the block.
    pub escapes: bool,
    /// Whether it may be put off until a successor needs it.
    pub deferrable: bool,
    edges: Range<u32>,
    reads: Range<u32>,
}

#[derive(Clone, Copy)]
pub struct Dependence {
    pub from: u32,
    pub latency: u32,
}

/// One word of a register, as one block sees it.
#[derive(Clone, Copy)]
pub struct LocalWord {
    pub bank: u8,
    pub live_out: bool,
    pub register: Reg,
    /// `NONE` if it is live on entry.
    pub defined_by: u32,
    /// The nodes that read it.
    pub readers: u32,
    last_read: u32,
}

/// A block's share of the graph.
pub struct Region {
    pub nodes: Range<u32>,
    pub words: Range<u32>,
    /// Words live on entry.
    pub entry: Pressure,
}

pub struct Dag {
    pub nodes: Vec<DagNode>,
    pub words: Vec<LocalWord>,
    pub regions: Vec<Region>,
    edges: Vec<Dependence>,
    /// Each is a word, and no node reads one twice.
    reads: Vec<u32>,
}

pub fn indices(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

impl Dag {
    pub fn new(function: &Function, target: &Target) -> Dag {
        let mut builder = DagBuilder::new(function, target);
        for (block, live_out) in function.blocks.iter().zip(live_out(function)) {
            builder.add_block(block, &live_out);
        }
        builder.graph
    }

    /// The edges into a node, all of which come from earlier nodes.
    pub fn edges(&self, node: u32) -> &[Dependence] {
        &self.edges[indices(&self.nodes[node as usize].edges)]
    }

    pub fn reads(&self, node: u32) -> &[u32] {
        &self.reads[indices(&self.nodes[node as usize].reads)]
    }
}

fn slices(operands: &[Operand]) -> impl Iterator<Item = Slice> {
    operands.iter().filter_map(|o| if let Operand::Reg(slice) = o { Some(*slice) } else { None })
}

struct DagBuilder<'a> {
    function: &'a Function,
    target: &'a Target,
    graph: Dag,
    /// By register, where its words start in `word_of`.
    first_word: Vec<u32>,
    /// The latest [`LocalWord`] that stands for each word of each register.
    word_of: Vec<u32>,
    /// The first word of the current block; earlier ones are stale.
    block_words: u32,
    /// By register, the phi that it feeds, or the index of the last instruction to read it as SCC.
    feeds: Vec<Option<Reg>>,
    scc_until: Vec<u32>,
    /// For each read, its node and the read of the same word before it.
    read_chain: Vec<(u32, u32)>,
    /// By node, the last edge that left it, and what its last instruction is or becomes.
    last_edge: Vec<u32>,
    opcodes: Vec<Option<Opcode>>,
}

impl<'a> DagBuilder<'a> {
    fn new(function: &'a Function, target: &'a Target) -> Self {
        let mut total = 0;
        let start = |&class: &Class| {
            total += bank_and_size(class).1;
            total - bank_and_size(class).1
        };
        let first_word: Vec<u32> = function.classes.iter().map(start).collect();
        let mut feeds = vec![None; first_word.len()];
        for phi in function.blocks.iter().flat_map(|block| &block.phis) {
            slices(&phi.operands).for_each(|slice| feeds[slice.reg.0 as usize] = Some(phi.result));
        }
        let instructions = function.blocks.iter().flat_map(|block| &block.instructions);
        for join in instructions.filter(|it| it.op == Op::Join) {
            if let Some(phi) =
                feeds[join.results[0].0 as usize].filter(|_| join.operands.len() == 2)
            {
                slices(&join.operands)
                    .for_each(|slice| _ = feeds[slice.reg.0 as usize].get_or_insert(phi));
            }
        }
        let count: usize = function.blocks.iter().map(|block| block.instructions.len()).sum();
        DagBuilder {
            function,
            target,
            graph: Dag {
                nodes: Vec::with_capacity(count),
                words: Vec::with_capacity(2 * total as usize),
                regions: Vec::with_capacity(function.blocks.len()),
                edges: Vec::with_capacity(3 * count),
                reads: Vec::with_capacity(4 * count),
            },
            scc_until: vec![0; first_word.len()],
            first_word,
            word_of: vec![NONE; total as usize],
            block_words: 0,
            feeds,
            read_chain: Vec::with_capacity(4 * count),
            last_edge: Vec::with_capacity(count),
            opcodes: Vec::with_capacity(count),
        }
    }

    fn class(&self, register: Reg) -> Class {
        self.function.classes[register.0 as usize]
    }

    fn known_word(&self, register: Reg, index: u32) -> Option<u32> {
        let word = self.word_of[(self.first_word[register.0 as usize] + index) as usize];
        (word != NONE && word >= self.block_words).then_some(word)
    }

    fn new_word(&mut self, register: Reg, index: u32, defined_by: u32) -> u32 {
        let (word, bank) =
            (self.graph.words.len() as u32, bank_and_size(self.class(register)).0 as u8);
        self.word_of[(self.first_word[register.0 as usize] + index) as usize] = word;
        self.graph.words.push(LocalWord {
            bank,
            live_out: false,
            register,
            defined_by,
            readers: 0,
            last_read: NONE,
        });
        word
    }

    fn add_block(&mut self, block: &'a Block, live_out: &LiveOut) {
        self.block_words = self.graph.words.len() as u32;
        let count = block.instructions.len() as u32;
        let condition = match &block.terminator {
            Terminator::Branch { condition, .. } => std::slice::from_ref(condition),
            _ => &[],
        };
        let operands = block.instructions.iter().map(|i| &i.operands[..]).chain([condition]);
        for (index, operands) in operands.enumerate() {
            for slice in
                slices(operands).filter(|s| self.function.classes[s.reg.0 as usize] == Class::Scc)
            {
                self.scc_until[slice.reg.0 as usize] = index as u32;
            }
        }

        let first = self.graph.nodes.len() as u32;
        let mut memory = MemoryOrder::default();
        let passing = |instruction: &Instruction| match instruction.op {
            Op::Special(Special::Barrier { passing }) => Some(passing),
            _ => None,
        };
        let mut barriers = block.instructions.iter().find_map(passing).map(|_| Barriers::default());
        let (mut start, mut wall) = (0, None);
        while start < count {
            let (mut end, mut last) = (start, start);
            while end <= last && end < count {
                let results = &block.instructions[end as usize].results;
                last = results.iter().map(|r| self.scc_until[r.0 as usize]).fold(last, u32::max);
                end += 1;
            }
            let node = self.graph.nodes.len() as u32;
            let edges = self.graph.edges.len() as u32;
            let reads = self.graph.reads.len() as u32;
            self.graph.nodes.push(DagNode {
                instructions: start..end,
                cycles: 0,
                matrix_cycles: 0,
                latency: 0,
                depth: 0,
                defined: [0; 2],
                escapes: false,
                deferrable: true,
                edges: edges..edges,
                reads: reads..reads,
            });
            self.last_edge.push(NONE);
            self.opcodes.push(None);
            let mut is_wall = last == count;
            for instruction in &block.instructions[indices(&(start..end))] {
                let effect = MemoryEffect::of(instruction, &self.function.accesses);
                is_wall |= matches!(effect, MemoryEffect::Wall);
                self.graph.nodes[node as usize].deferrable &=
                    matches!(effect, MemoryEffect::None | MemoryEffect::Read(_));
                memory.add(node, &effect, |from| self.follow(from, 0));
                self.add_instruction(node, instruction);
            }
            if let (Some(barriers), first) = (&mut barriers, &block.instructions[start as usize]) {
                barriers
                    .add(node, barriers::kinds(first), passing(first), |from| self.follow(from, 0));
            }
            wall.into_iter().for_each(|from| self.follow(from, 0));
            if is_wall {
                (wall.replace(node).unwrap_or(first)..node).for_each(|from| self.follow(from, 0));
            }
            let added = &mut self.graph.nodes[node as usize];
            added.edges.end = self.graph.edges.len() as u32;
            added.reads.end = self.graph.reads.len() as u32;
            start = end;
        }
        let entry = self.count_live_words(live_out);
        self.graph.regions.push(Region {
            nodes: first..self.graph.nodes.len() as u32,
            words: self.block_words..self.graph.words.len() as u32,
            entry,
        });
    }

    /// Makes the newest node follow `from`.
    fn follow(&mut self, from: u32, latency: u32) {
        let node = self.graph.nodes.len() - 1;
        let known = self.last_edge[from as usize];
        if from as usize == node {
        } else if known != NONE && known >= self.graph.nodes[node].edges.start {
            let edge = &mut self.graph.edges[known as usize];
            edge.latency = edge.latency.max(latency);
        } else {
            self.last_edge[from as usize] = self.graph.edges.len() as u32;
            self.graph.edges.push(Dependence { from, latency });
            let depth = self.graph.nodes[from as usize].depth + 1;
            self.graph.nodes[node].depth = self.graph.nodes[node].depth.max(depth);
        }
    }

    fn add_instruction(&mut self, node: u32, instruction: &Instruction) {
        let is_vector = |&result: &Reg| matches!(self.class(result), Class::Vector(_));
        let opcode = match instruction.op {
            Op::Machine(opcode) => Some(opcode),
            Op::Copy if instruction.results.iter().all(is_vector) => Some(op::V_MOV_B32),
            Op::Copy if slices(&instruction.operands).any(|it| is_vector(&it.reg)) => {
                Some(op::V_READFIRSTLANE_B32)
            }
            _ => None,
        };
        let def = opcode.map(Opcode::def);
        let addend = def.and_then(|def| def.source_index(def.matrix?.addend()));
        for (place, operand) in instruction.operands.iter().enumerate() {
            let &Operand::Reg(slice) = operand else { continue };
            let (bank, size) = bank_and_size(self.class(slice.reg));
            let reading = Reading {
                is_scalar: bank == SCALAR,
                is_addend: addend == Some(place),
                is_dpp: instruction.modifiers.dpp_ctrl.is_some(),
            };
            for index in u32::from(slice.first)..size.min((slice.first + slice.words).into()) {
                let word = self.known_word(slice.reg, index);
                let word = word.unwrap_or_else(|| self.new_word(slice.reg, index, NONE));
                self.read(node, word, opcode, reading);
            }
        }
        for &result in &instruction.results {
            (0..bank_and_size(self.class(result)).1)
                .for_each(|index| _ = self.new_word(result, index, node));
            if let Some(phi) = self.feeds[result.0 as usize] {
                self.follow_readers(phi);
            }
        }
        let added = &mut self.graph.nodes[node as usize];
        added.cycles += match instruction.op {
            Op::Join
            | Op::Input(_)
            | Op::Fence(_)
            | Op::Special(Special::Barrier { .. } | Special::Group { .. }) => 0,
            _ => def.map_or(timing::ISSUE, |def| self.target.cycles(def).into()),
        };
        if let Some(def) = def {
            added.matrix_cycles += self.target.matrix_cycles(def);
            added.latency = added.latency.max(self.target.latency(def.unit()));
        }
        // What reads a tuple waits for the last vector instruction that wrote a part of it.
        let computes = |edge: &Dependence| {
            let def = self.opcodes[edge.from as usize].map(Opcode::def);
            def.is_some_and(|def| def.unit() == Unit::Valu && def.matrix.is_none())
        };
        let edges = &self.graph.edges[self.graph.nodes[node as usize].edges.start as usize..];
        let passes_on = instruction.op == Op::Join && edges.iter().any(computes);
        self.opcodes[node as usize] = opcode.or(passes_on.then_some(op::V_MOV_B32));
    }

    fn read(&mut self, node: u32, index: u32, reader: Option<Opcode>, reading: Reading) {
        let word = &mut self.graph.words[index as usize];
        let from = word.defined_by;
        if from == node || self.read_chain.get(word.last_read as usize).is_some_and(|r| r.0 == node)
        {
            return;
        }
        self.read_chain.push((node, word.last_read));
        word.last_read = self.graph.reads.len() as u32;
        word.readers += 1;
        self.graph.reads.push(index);
        if from != NONE {
            let latency = self.graph.nodes[from as usize].latency;
            let both = self.opcodes[from as usize].zip(reader);
            self.follow(
                from,
                both.map_or(latency, |(from, to)| {
                    latency.max(self.target.distance(from, to, reading))
                }),
            );
        }
    }

    /// A phi's next value can take the phi's register, and so need no copy, only if it is defined
    /// after the present value's readers.
    fn follow_readers(&mut self, phi: Reg) {
        for index in 0..bank_and_size(self.class(phi)).1 {
            let Some(word) = self.known_word(phi, index) else { continue };
            let mut read = self.graph.words[word as usize].last_read;
            while let Some(&(reader, before)) = self.read_chain.get(read as usize) {
                self.follow(reader, 0);
                read = before;
            }
        }
    }

    /// Fills in what each node of the block leaves live, and returns what is live on entry.
    fn count_live_words(&mut self, live_out: &LiveOut) -> Pressure {
        let mut entry = live_out.passing;
        for &(register, mask) in &live_out.named {
            let (bank, size) = bank_and_size(self.class(register));
            for index in (0..size).filter(|index| mask >> index & 1 != 0) {
                match self.known_word(register, index) {
                    Some(word) => self.graph.words[word as usize].live_out = true,
                    None => entry[bank] += 1,
                }
            }
        }
        let words = &self.graph.words[self.block_words as usize..];
        for word in words.iter().filter(|word| word.live_out || word.readers > 0) {
            match self.graph.nodes.get_mut(word.defined_by as usize) {
                Some(node) => {
                    node.defined[usize::from(word.bank)] += 1;
                    node.escapes |= word.live_out;
                }
                None => entry[usize::from(word.bank)] += 1,
            }
        }
        entry
    }
}
