//! Checks the promises that the SSA form makes.

use egisel_mir::info::Space;

use super::{BlockId, Function, Memory, Node, Op, Pure, Terminator, Value};

fn require(holds: bool, complaint: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(complaint()) }
}

impl Function {
    /// Names the first broken promise, if there is one.
    pub fn validate(&self) -> Result<(), String> {
        let checker = Checker::new(self)?;
        let returns = self.blocks.iter().filter(|b| matches!(b.terminator, Terminator::Return(_)));
        require(returns.count() <= 1, || "several blocks return".into())?;
        (0..self.blocks.len() as u32).map(BlockId).try_for_each(|id| {
            checker
                .edges(id)
                .and_then(|()| checker.contents(id))
                .map_err(|why| format!("b{}: {why}", id.0))
        })
    }
}

struct Checker<'a> {
    function: &'a Function,
    homes: Vec<Option<BlockId>>,
    /// For each loop's header: a divergent branch leaves it.
    leaves_divergently: Vec<bool>,
}

impl<'a> Checker<'a> {
    fn new(function: &'a Function) -> Result<Self, String> {
        let (blocks, mut homes) = (&function.blocks, vec![None; function.nodes.len()]);
        for (i, block) in blocks.iter().enumerate().rev() {
            for value in block.phis.iter().chain(&block.body) {
                require(homes[value.index()].replace(BlockId(i as u32)).is_none(), || {
                    format!("%{} is in two places", value.0)
                })?;
            }
        }
        let mut checker =
            Checker { function, homes, leaves_divergently: vec![false; blocks.len()] };
        for (id, block) in BlockId::all(blocks.len()).zip(blocks) {
            if let (Some(header), &[condition]) =
                (function.loops.loop_of(id), block.terminator.values())
            {
                let leaves = block.terminator.successors().any(|to| !checker.holds(header, to));
                checker.leaves_divergently[header.index()] |=
                    leaves && checker.node(condition).divergent;
            }
        }
        Ok(checker)
    }

    fn node(&self, value: Value) -> &'a Node {
        &self.function.nodes[value.index()]
    }

    fn dominates(&self, a: BlockId, b: BlockId) -> bool {
        self.function.loops.dominators.dominates(a, b)
    }

    fn holds(&self, header: BlockId, block: BlockId) -> bool {
        self.function.loops.holds(header, block)
    }

    fn edges(&self, id: BlockId) -> Result<(), String> {
        let (blocks, block) = (&self.function.blocks, &self.function.blocks[id.index()]);
        require(block.predecessors.is_empty() == (id.0 == 0), || {
            "only the entry has no predecessor".into()
        })?;
        for &from in &block.predecessors {
            let edges = blocks[from.index()].terminator.successors().filter(|&to| to == id).count();
            require(edges == 1, || format!("{edges} edges come from b{}", from.0))?;
        }
        for to in block.terminator.successors() {
            require(blocks[to.index()].predecessors.contains(&id), || {
                format!("b{} does not list it", to.0)
            })?;
        }
        let loops = &self.function.loops;
        match block.predecessors[..] {
            [preheader, latch] if loops.is_header(id) => {
                let is_preheader = preheader < id
                    && matches!(blocks[preheader.index()].terminator, Terminator::Jump(_));
                let is_latch = self.dominates(id, latch) && loops.loop_of(latch) == Some(id);
                require(is_preheader && is_latch, || {
                    "a header needs a preheader and a latch".into()
                })
            }
            _ => require(block.predecessors.iter().all(|&from| from < id), || {
                "it has a back edge".into()
            }),
        }
    }

    fn available(&self, value: Value, block: BlockId) -> Result<(), String> {
        let Some(home) = self.homes[value.index()] else {
            return require(matches!(self.node(value).op, Op::Const(_) | Op::Undef), || {
                format!("%{} is in no block", value.0)
            });
        };
        require(self.dominates(home, block), || format!("%{} does not dominate a use", value.0))?;
        let header = self.function.loops.loop_of(home);
        let escapes =
            header.is_some_and(|h| self.leaves_divergently[h.index()] && !self.holds(h, block));
        require(!escapes, || format!("%{} leaves a divergent loop with no phi", value.0))
    }

    fn contents(&self, id: BlockId) -> Result<(), String> {
        let block = &self.function.blocks[id.index()];
        for &phi in &block.phis {
            let node = self.node(phi);
            require(node.args.len() == block.predecessors.len(), || {
                format!("%{} misses an edge", phi.0)
            })?;
            node.args
                .iter()
                .zip(&block.predecessors)
                .try_for_each(|(&arg, &from)| self.available(arg, from))?;
        }
        for &value in &block.body {
            for &arg in &self.node(value).args {
                require(arg < value, || format!("%{} comes before its argument", value.0))?;
                self.available(arg, id)?;
            }
        }
        for &value in block.phis.iter().chain(&block.body) {
            let node = self.node(value);
            let widths: Vec<u16> = node.args.iter().map(|&arg| self.node(arg).bits).collect();
            require(self.is_well_formed(node, &widths), || {
                format!("%{} is {:?} of {widths:?} giving {}", value.0, node.op, node.bits)
            })?;
            let inherits = node.args.iter().any(|&arg| self.node(arg).divergent)
                && !matches!(node.op, Op::Pinned(_) | Op::Special(_) | Op::CallResult(_));
            require(node.divergent || node.bits == 0 || !inherits, || {
                format!("%{} should be divergent", value.0)
            })?;
        }
        let width = if matches!(block.terminator, Terminator::Return(_)) { 32 } else { 1 };
        block.terminator.values().iter().try_for_each(|&value| {
            require(self.node(value).bits == width, || {
                format!("%{} has the wrong width", value.0)
            })?;
            self.available(value, id)
        })
    }

    fn is_well_formed(&self, node: &Node, args: &[u16]) -> bool {
        let bits = node.bits;
        match node.op {
            Op::Phi | Op::Freeze => {
                args.iter().all(|&arg| arg == bits) && matches!(bits, 1 | 16 | 32 | 64)
            }
            Op::Tuple => {
                args.iter().sum::<u16>() == bits
                    && bits > 64
                    && args.iter().all(|arg| arg % 32 == 0)
            }
            Op::Slice(word) => {
                matches!(*args, [whole] if whole > 64 && 32 * u16::from(word) + bits <= whole)
            }
            Op::Pure(op) => is_pure_well_formed(op, args, bits),
            Op::Call(call) => args.iter().skip(call.callee.is_none().into()).all(|&arg| arg == 32),
            Op::Memory(kind, id) => {
                let space = self.function.accesses[id.0 as usize].space;
                let address = if matches!(space, Space::Local | Space::Private) { 32 } else { 64 };
                let is_size = |bits| match space {
                    Space::Constant => {
                        matches!(bits, 32 | 64 | 96 | 128 | 256 | 512) && !node.divergent
                    }
                    _ => matches!(bits, 32 | 64 | 96 | 128),
                };
                args.first() == Some(&address)
                    && match (kind, &args[1..]) {
                        (Memory::Load, []) => is_size(bits),
                        (Memory::LoadPair, [32]) => matches!(bits, 64 | 128),
                        (_, []) => kind.is_load() && bits == 32,
                        (Memory::Store, &[data]) => is_size(data),
                        (Memory::Store8 | Memory::Store16, [32]) => true,
                        (Memory::StorePair, [32, 32, 32] | [32, 64, 64]) => true,
                        (Memory::Atomic(_), &[data @ (32 | 64)]) => bits == data || bits == 0,
                        (Memory::CompareSwap, &[expected @ (32 | 64), new]) => {
                            expected == new && bits == new
                        }
                        _ => false,
                    }
            }
            _ => true,
        }
    }
}

fn is_pure_well_formed(op: Pure, args: &[u16], bits: u16) -> bool {
    use Pure::*;
    match (op, args) {
        (Select, &[1, a, b]) => a == bits && b == bits && bits <= 64,
        (ZExt, [16]) | (ZExt | SExt, [1]) | (Trunc | Hi, [64]) => bits == 32,
        (ZExt | SExt, [32]) | (Pack, [32, 32]) => bits == 64,
        (Trunc, [32]) => bits == 16,
        (FNeg, &[a @ (16 | 32 | 64)]) => bits == a,
        (FPExt, &[a]) => a < bits,
        (FPTrunc, &[a]) => a > bits,
        (SIToFP | UIToFP, [32 | 64]) => matches!(bits, 16 | 32 | 64),
        (FPToSI | FPToUI, [16 | 32 | 64]) => matches!(bits, 32 | 64),
        (Shl | LShr | AShr, &[a @ (32 | 64), 32]) => bits == a,
        (Shl | LShr | AShr | Pack, _) => false,
        (Eq | Ne | ULt | ULe | SLt | SLe, &[a @ (32 | 64), b]) => a == b && bits == 1,
        (Eq | Ne | ULt | ULe | SLt | SLe, _) => false,
        (_, &[a @ (16 | 32 | 64), b]) if op.compares() => a == b && bits == 1,
        (And | Or | Xor, [1, 1]) => bits == 1,
        (FAdd | FSub | FMul | FDiv | FRem, [16, 16]) => bits == 16,
        (_, &[a @ (32 | 64), b]) => a == b && bits == a,
        _ => false,
    }
}
