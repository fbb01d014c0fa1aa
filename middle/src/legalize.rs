//! Legalisation: walks a function's LLVM IR once, and builds its SSA form.
//!
//! A source value becomes a list of *parts*: those of each scalar in it, in order. An `i1` and a
//! `half` are one part of their own width. Any other scalar of up to 32 or 64 bits is one part of
//! 32 or 64, whose spare high bits are arbitrary, and a wider one is 32-bit words, lowest first.

mod aggregate;
mod amdgcn;
mod assembly;
mod atomic;
mod bfloat;
mod buffer_pointer;
mod call;
mod clock;
pub mod condition_phis;
mod control;
mod counting;
mod division;
mod environment;
mod fixed;
mod float;
pub mod frame;
mod gds;
pub mod inline;
mod input;
mod integer;
mod intrinsic;
mod irreducible;
pub mod lcssa;
mod lds_load;
mod lifetime;
pub mod loops;
pub mod markers;
mod masked;
mod matrix;
mod memory;
mod operation;
mod passing;
mod resource;
mod shader;
mod tangle;
mod transfer;
mod value;
mod variadic;
mod vector;
mod wave;
mod wide;

use egisel_llvm_ir::{
    self as ir, ConstId, Error, FuncId, GlobalId, Inst, InstId, Pos, Result, Span,
};
use egisel_mir::info::{InitialExec, Input};
use rustc_hash::FxHashMap;

use crate::module::{Lowering, attributes};
use crate::ssa::{BlockId, Function, Op, Terminator, Value, Values};
use tangle::Tangles;

/// The instructions whose scalar operands may differ between lanes, and so get a waterfall loop.
pub enum Waterfalls {
    /// Sorted.
    At(Vec<Pos>),
    Everywhere,
}

impl Waterfalls {
    fn contains(&self, pos: Pos) -> bool {
        match self {
            Waterfalls::At(places) => places.binary_search(&pos).is_ok(),
            Waterfalls::Everywhere => true,
        }
    }
}

/// What a function is being made from, and what all the bodies in it share.
pub struct Source<'a> {
    pub lowering: &'a Lowering<'a>,
    pub waterfalls: &'a Waterfalls,
    pub refusals: Vec<Error>,
    root: FuncId,
    calls: Vec<CallToInline>,
    globals: FxHashMap<GlobalId, Value>,
    /// Where a kernel's hidden arguments start.
    hidden_offset: u32,
    /// The high half of every 32-bit pointer to constant memory.
    address_high: u32,
}

/// An `Op::Inline`, which with its results ends `block`.
struct CallToInline {
    callee: FuncId,
    arguments: Vec<Values>,
    block: BlockId,
    call: Value,
}

impl<'a> Source<'a> {
    pub fn new(lowering: &'a Lowering, root: FuncId, waterfalls: &'a Waterfalls) -> Result<Self> {
        let function = lowering.module.function(root);
        let address_high = attributes::number(function, "amdgpu-32bit-address-high-bits")?;
        let (refusals, calls, globals) = Default::default();
        let address_high = address_high.unwrap_or(0);
        Ok(Source {
            lowering,
            waterfalls,
            refusals,
            root,
            calls,
            globals,
            hidden_offset: 0,
            address_high,
        })
    }

    pub fn may_optimise(&self) -> bool {
        !self.lowering.module.function(self.root).attrs.has("optnone")
    }
}

/// Fills an empty function. The calls that are to be inlined stay.
pub fn translate(function: &mut Function, source: &mut Source) -> Result<()> {
    Translator::new(function, source, false).entry()
}

struct Translator<'t, 'a> {
    lowering: &'a Lowering<'a>,
    module: &'a ir::Module,
    /// The function that is being compiled.
    root: FuncId,
    source: &'t mut Source<'a>,
    graph: &'t mut Function,
    /// Where effects go.
    block: BlockId,
    frame: Frame<'a>,
    /// The parts of instructions' results.
    pool: Vec<Value>,
    constants: FxHashMap<ConstId, Values>,
    /// For each block that has been ended, the source block that it is part of.
    sources: Vec<ir::BlockId>,
    initial_exec: Option<InitialExec>,
    /// Whether the bodies are not the root's own.
    is_inlining: bool,
    /// For a struct: where each field starts among its parts, and then how many it has.
    field_starts: FxHashMap<ir::TypeId, Vec<usize>>,
    /// No work-group has more than one wave, so there is nothing for a barrier to wait for.
    is_one_wave: bool,
    /// The flat pointer to the root's variable arguments.
    variable_arguments: Option<Value>,
    /// Open blocks that the lanes which a shader kills go to.
    killed: Vec<BlockId>,
    quotient: Option<division::Quotient>,
}

/// One copy of a function's body: the root's, or one that is being inlined.
struct Frame<'a> {
    function: &'a ir::Function,
    arguments: Vec<Values>,
    results: Vec<Span>,
    blocks: Vec<BlockId>,
    source: ir::BlockId,
    /// Where `ret` goes, and what each of its predecessors returns.
    exit: BlockId,
    returned: Vec<Values>,
    /// The source blocks in the order of translation, and the instruction that it has reached.
    order: Vec<ir::BlockId>,
    current: InstId,
    tangles: Tangles,
    /// The frame slots that die when an inlined body returns.
    slots: Vec<u32>,
    /// By instruction, made when first needed: its last user, and the elements of it that are read.
    last_users: Vec<Option<InstId>>,
    elements_read: Vec<u8>,
}

impl<'a> Frame<'a> {
    fn new(function: &'a ir::Function, arguments: Vec<Values>) -> Self {
        Frame {
            function,
            arguments,
            results: Vec::new(),
            blocks: Vec::new(),
            source: ir::BlockId::ENTRY,
            exit: BlockId::NONE,
            returned: Vec::new(),
            order: Vec::new(),
            current: InstId(0),
            tangles: Tangles::default(),
            slots: Vec::new(),
            last_users: Vec::new(),
            elements_read: Vec::new(),
        }
    }
}

impl<'t, 'a> Translator<'t, 'a> {
    fn new(graph: &'t mut Function, source: &'t mut Source<'a>, is_inlining: bool) -> Self {
        let (lowering, root) = (source.lowering, source.root);
        Translator {
            lowering,
            module: lowering.module,
            root,
            source,
            is_one_wave: graph.info.group_size.1 <= lowering.target.wave_size,
            graph,
            block: BlockId::ENTRY,
            frame: Frame::new(lowering.module.function(root), Vec::new()),
            pool: Vec::new(),
            constants: FxHashMap::default(),
            sources: Vec::new(),
            initial_exec: None,
            is_inlining,
            field_starts: FxHashMap::default(),
            variable_arguments: None,
            killed: Vec::new(),
            quotient: None,
        }
    }

    fn refuse<T>(&self, message: impl Into<String>) -> Result<T> {
        Err(Error::new(self.graph.places[self.graph.stamp as usize], message))
    }

    fn move_to(&mut self, pos: Pos) {
        self.graph.stamp = self.graph.places.len() as u32;
        self.graph.places.push(pos);
    }

    /// Puts a node at the end of the current block.
    fn append(&mut self, value: Value) -> Value {
        self.graph[self.block].body.push(value);
        value
    }

    fn end_block(&mut self, end: Terminator) {
        self.sources.resize(self.graph.blocks.len(), ir::BlockId::ENTRY);
        self.sources[self.block.index()] = self.frame.source;
        self.graph.terminate(self.block, end);
    }

    fn parts(&mut self, value: ir::Value) -> Result<Values> {
        Ok(match value {
            ir::Value::Inst(id) => match self.reload(id)? {
                Some(parts) => parts,
                None => match self.pool[self.frame.results[id.index()].range()] {
                    [only] => Values::from_buf_and_len([only; 4], 1),
                    ref parts => Values::from_slice(parts),
                },
            },
            ir::Value::Arg(index) => self.frame.arguments[index as usize].clone(),
            ir::Value::Const(id) => self.constant(id)?,
        })
    }

    fn type_of(&self, value: ir::Value) -> ir::TypeId {
        self.module.type_of(self.frame.function, value)
    }

    /// Translates a body from the current block on, and returns its result.
    fn body(&mut self, function: &'a ir::Function, arguments: Vec<Values>) -> Result<Values> {
        let outer = std::mem::replace(&mut self.frame, Frame::new(function, arguments));
        let successors = |block: BlockId| {
            function.successors(ir::BlockId(block.0)).iter().map(|to| BlockId(to.0))
        };
        let order = egisel_cfg::reverse_postorder(function.blocks.len(), successors);
        let order: Vec<_> = order.into_iter().map(|block| ir::BlockId(block.0)).collect();
        let stack_mark = self.mark_stack();
        self.frame.tangles = Tangles::find(function, &order);
        self.frame.order = order.clone();
        self.frame.results = vec![Span::default(); function.insts.len()];
        self.pool.reserve(function.insts.len());
        self.graph.places.reserve(function.insts.len());
        self.frame.blocks = vec![BlockId::NONE; function.blocks.len()];
        self.frame.blocks[0] = self.block;
        for source in &order[1..] {
            self.frame.blocks[source.index()] = self.graph.new_block();
        }
        self.frame.exit = self.graph.new_block();
        for &source in &order {
            (self.frame.source, self.block) = (source, self.frame.blocks[source.index()]);
            for id in function.block(source).inst_ids() {
                self.move_to(function.inst(id).pos);
                self.frame.current = id;
                if self.insert_in_place(id)? {
                    continue;
                }
                let inst = function.inst(id);
                let parts = self.instruction(inst).or_else(|error| self.stand_in(inst, error))?;
                self.demote(id, &parts)?;
                let start = self.pool.len() as u32;
                parts.iter().for_each(|&part| self.pool.push(part));
                self.frame.results[id.index()] = Span { start, end: self.pool.len() as u32 };
            }
        }
        let mut incoming = vec![0; function.blocks.len()];
        for &source in &order {
            let is_phi = |&id: &InstId| matches!(function.inst(id).op, ir::Op::Phi(_));
            for id in function.block(source).inst_ids().take_while(is_phi) {
                self.fill_phi(id, source, &mut incoming)?;
            }
        }
        self.flatten_tangles();
        let frame = std::mem::replace(&mut self.frame, outer);
        self.block = frame.exit;
        self.release_stack(stack_mark, &frame.slots);
        let widths = self.widths(function.result)?;
        let phi = |(i, &bits): (usize, &u16)| {
            let args: Values = frame.returned.iter().map(|parts| parts[i]).collect();
            if args.len() == 1 { args[0] } else { self.graph.new_phi(frame.exit, bits, &args) }
        };
        Ok(widths.iter().enumerate().map(phi).collect())
    }

    /// Notes a refusal, and gives the instruction a result that is not known.
    #[cold]
    fn stand_in(&mut self, inst: &Inst, error: Error) -> Result<Values> {
        let is_part_of_graph = inst.op.is_terminator() || matches!(inst.op, ir::Op::Phi(_));
        let (Ok(widths), false) = (self.widths(inst.ty), is_part_of_graph) else {
            return Err(error);
        };
        self.source.refusals.push(error);
        let word = self.graph.leaf(Op::Input(Input::Parameter(0)), 32);
        let part = |&bits: &u16| {
            if bits == 64 {
                self.graph.join_words(&[word, word])
            } else {
                self.narrow_part(word, bits)
            }
        };
        Ok(widths.iter().map(part).collect())
    }

    /// Whether a phi has its elements packed in words, as memory and matrix products do. One that
    /// gathers integers one by one has not, since each insertion would wait for its load.
    fn is_in_words(&self, phi: &Inst) -> bool {
        let ((scalar, len), function) = (self.lanes(phi.ty), self.frame.function);
        let inserts = |value: &ir::Value| matches!(*value, ir::Value::Inst(id) if function.inst(id).op == ir::Op::InsertElement);
        matches!(scalar.bits, 8 | 16)
            && (scalar.bits as usize * len).is_multiple_of(32)
            && (scalar.width() == 16 || !function.operands(phi).iter().any(inserts))
    }

    fn fill_phi(&mut self, id: InstId, home: ir::BlockId, incoming: &mut [usize]) -> Result<()> {
        let block = self.frame.blocks[home.index()];
        self.frame.source = home;
        let (function, inst) = (self.frame.function, self.frame.function.inst(id));
        let carried = |t: &mut Self, value| {
            if t.is_in_words(inst) { t.operand_words(value) } else { t.parts(value) }
        };
        let phis = carried(self, ir::Value::Inst(id))?;
        self.graph.stamp = phis.first().map_or(0, |&phi| self.graph[phi].stamp);
        for (i, source) in function.targets(inst).iter().enumerate() {
            incoming[source.index()] = i;
        }
        for i in 0..self.graph[block].predecessors.len() {
            self.block = self.graph[block].predecessors[i];
            let source = self.sources[self.block.index()];
            self.frame.source = source;
            let parts = carried(self, function.operands(inst)[incoming[source.index()]])?;
            for (&phi, part) in phis.iter().zip(parts) {
                self.graph[phi].args.push(part);
            }
        }
        Ok(())
    }

    fn instruction(&mut self, inst: &'a Inst) -> Result<Values> {
        let operands = self.frame.function.operands(inst);
        match inst.op {
            _ if inst.flags.contains(ir::Flags::STRICT)
                && let Some(parts) = self.constrained(inst)? =>
            {
                Ok(parts)
            }
            ir::Op::Phi(_) if self.is_in_words(inst) => {
                let words = 0..self.module.bits(inst.ty) / 32;
                let phis: Values = words.map(|_| self.graph.new_phi(self.block, 32, &[])).collect();
                Ok(self.result_in(phis, inst.ty))
            }
            ir::Op::Phi(_) => {
                let widths = self.widths(inst.ty)?;
                Ok(widths.iter().map(|&bits| self.graph.new_phi(self.block, bits, &[])).collect())
            }
            ir::Op::Alloca { allocated, align } => {
                self.alloca(inst.ty, allocated, operands[0], align)
            }
            ir::Op::Load(access) => self.load(inst, access, operands[0]),
            ir::Op::Store(access) => self.store(inst, access, operands[0], operands[1]),
            ir::Op::AtomicRmw(op, access) => self.update(inst, op, access, operands),
            ir::Op::CmpXchg(failure, access) => {
                self.compare_exchange(inst, failure, access, operands)
            }
            ir::Op::Fence(ordering, scope) => self.fence(ordering, scope),
            ir::Op::Call(callee, site) => {
                self.call(inst, callee, self.frame.function.call_site(site))
            }
            ir::Op::VaArg => self.next_argument(operands[0], inst.ty),
            op if op.is_terminator() => self.terminator(inst).map(|()| Values::new()),
            op => self.operation(op, inst.ty, self.flags(inst), operands),
        }
    }
}
