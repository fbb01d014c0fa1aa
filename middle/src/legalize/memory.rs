//! Loads, stores, allocas and the addresses of variables.
//!
//! An access is cut into words, or 64-bit scalars, or less where it is misaligned. Later passes
//! drop the pieces that nothing needs, and join the rest as widely as the hardware allows.

use egisel_isa::abi::Scope;
use egisel_llvm_ir::{self as ir, GlobalId, Inst, Result, TypeId};
use egisel_mir::Special;
use egisel_mir::info::{Binding, Input, Ordering, Space, SymbolId, SymbolKind, Sync};
use smallvec::smallvec;

use super::Translator;
use super::value::Scalar;
use crate::module::Home;
use crate::space::{self, SHARED_CLASS, UNORDERED};
use crate::ssa::bit_string::Bits;
use crate::ssa::{Access, BlockId, Flags, Memory, Object, Op, PRIVATE_LIMIT, Pure, Value, Values};

/// An address, and what is known of the access to it.
#[derive(Clone, Copy)]
pub struct Place {
    pub address: Value,
    pub access: Access,
    pub route: Route,
}

/// What an address is an offset into, if anything.
#[derive(Clone, Copy)]
pub enum Route {
    Plain,
    Buffer(super::buffer_pointer::Buffer),
    /// With the size of the part that may be used.
    Gds(Value),
}

impl Translator<'_, '_> {
    pub fn plain_place(&mut self, address: Value, space: Space, align: u32) -> Place {
        let address = match space {
            Space::Local | Space::Private => address,
            _ => self.wide_address(address),
        };
        let access = Access {
            space: if space == Space::Constant { Space::Global } else { space },
            sync: UNORDERED,
            invariant: space == Space::Constant,
            align: align.max(1),
            ..Access::default()
        };
        Place { address, access, route: Route::Plain }
    }

    /// Makes one access, and gives its result if it has one.
    pub fn access(&mut self, kind: Memory, place: Place, data: &[Value]) -> Option<Value> {
        let node = match place.route {
            Route::Buffer(buffer) => return self.access_buffer(kind, place, buffer, data),
            Route::Gds(size) => return self.access_gds(kind, place, size, data),
            Route::Plain if kind.is_load() => self.graph.push_load(place.access, place.address),
            Route::Plain if kind.is_store() => {
                self.graph.push_store(place.access, place.address, data[0])
            }
            Route::Plain => {
                let args: Values = [place.address].iter().chain(data).copied().collect();
                self.graph.push_access(kind, place.access, 8 * place.access.bytes as u16, &args)
            }
        };
        Some(self.append(node)).filter(|_| !kind.is_store())
    }

    pub fn load_piece(&mut self, place: Place) -> Value {
        let kind = match place.access.bytes {
            1 => Memory::LoadU8,
            2 => Memory::LoadU16,
            _ => Memory::Load,
        };
        self.access(kind, place, &[]).expect("a load has a result")
    }

    /// An address in global memory, from a pointer that may hold only its low half.
    pub fn wide_address(&mut self, pointer: Value) -> Value {
        let graph = &mut self.graph;
        if graph[pointer].bits == 64 {
            return pointer;
        }
        let split = graph
            .with_constant(pointer, Pure::Add)
            .filter(|_| graph[pointer].flags.contains(Flags::NUW));
        let (low, offset) = split.unwrap_or((pointer, 0));
        let high = graph.int(32, self.source.address_high.into());
        let base = graph.join_words(&[low, high]);
        graph.by(Pure::Add, base, offset)
    }

    pub fn place(&mut self, inst: &Inst, access: ir::Access, pointer: ir::Value) -> Result<Place> {
        let parts = self.parts(pointer)?;
        let mut place = self.pointee(self.type_of(pointer), &parts, access.align)?;
        let has = |flag| inst.flags.contains(flag);
        // No other lane can see private memory.
        if access.ordering != ir::Ordering::NotAtomic && place.access.space != Space::Private {
            place.access.sync = self.sync(access.ordering, access.scope)?;
        }
        place.access.kind = if place.access.is_atomic() { 0 } else { self.module.notes(inst).tbaa };
        place.access.volatile = has(ir::Flags::VOLATILE);
        place.access.nontemporal = has(ir::Flags::NONTEMPORAL);
        place.access.invariant |= has(ir::Flags::INVARIANT);
        place.access.invariant &= matches!(inst.op, ir::Op::Load(_)) && place.access.is_plain();
        place.access.unclobbered =
            has(ir::Flags::NO_CLOBBER) && self.lowering.module.function(self.root).is_kernel();
        Ok(place)
    }

    pub fn sync(&self, ordering: ir::Ordering, scope: ir::ScopeId) -> Result<Sync> {
        let name = self.module.scope(scope);
        let Some((scope, one_space)) = Scope::parse(name) else {
            return self.refuse(format!("unknown synchronisation scope `{name}`"));
        };
        let scope =
            if scope == Scope::Workgroup && self.is_one_wave { Scope::Wavefront } else { scope };
        Ok(match ordering {
            ir::Ordering::NotAtomic => UNORDERED,
            ir::Ordering::Unordered => {
                Sync { ordering: Ordering::Monotonic, scope: Scope::SingleThread, one_space }
            }
            ir::Ordering::Monotonic => Sync { ordering: Ordering::Monotonic, scope, one_space },
            ir::Ordering::Acquire => Sync { ordering: Ordering::Acquire, scope, one_space },
            ir::Ordering::Release => Sync { ordering: Ordering::Release, scope, one_space },
            ir::Ordering::AcqRel => Sync { ordering: Ordering::AcquireRelease, scope, one_space },
            ir::Ordering::SeqCst => {
                Sync { ordering: Ordering::SequentiallyConsistent, scope, one_space }
            }
        })
    }

    /// A place within the same object.
    pub fn advanced(&mut self, mut place: Place, offset: u64) -> Place {
        if offset > 0 {
            let flags = match place.access.space {
                Space::Flat => Flags::INBOUNDS,
                _ if self.graph[place.address].bits == 32 => Flags::NUW,
                _ => Flags::NONE,
            };
            let distance = self.graph.int(self.graph[place.address].bits, offset);
            place.address = self.graph.flagged(Pure::Add, flags, place.address, distance);
            place.access.align = place.access.align.min(1 << offset.trailing_zeros().min(31));
        }
        place
    }

    /// The pieces of an access of `bytes`, none of more than `unit`.
    fn pieces(&mut self, place: Place, bytes: u32, unit: u32) -> Vec<Place> {
        // No later pass joins a buffer's accesses.
        let unit = if matches!(place.route, Route::Buffer(_)) && place.access.align >= 4 {
            16
        } else {
            unit
        };
        let (mut pieces, mut at) = (Vec::with_capacity(bytes.div_ceil(unit) as usize), 0);
        while at < bytes {
            let mut piece = self.advanced(place, at.into());
            let mut size =
                if place.access.is_atomic() { bytes } else { unit.min(1 << (bytes - at).ilog2()) };
            if !space::allows_access(
                &self.lowering.target,
                piece.access.space,
                size.min(4),
                piece.access.align,
            ) {
                size = piece.access.align;
            } else if size > 4
                && matches!(piece.access.space, Space::Flat | Space::Private)
                && !space::allows_access(
                    &self.lowering.target,
                    piece.access.space,
                    size,
                    piece.access.align,
                )
            {
                size = 4;
            }
            (piece.access.bytes, piece.access.before, piece.access.after) =
                (size, at, bytes - at - size);
            pieces.push(piece);
            at += size;
        }
        pieces
    }

    /// What a constant variable holds at a constant offset. Device libraries choose their code
    /// by such loads, and the arms that are not chosen may be for other processors.
    fn known_contents(&mut self, place: Place) -> Option<Value> {
        let (base, offset) =
            self.graph.with_constant(place.address, Pure::Add).unwrap_or((place.address, 0));
        let Op::Object(_) = self.graph[base].op else { return None };
        let Op::Symbol(id) = self.graph[*self.graph[base].args.first()?].op else { return None };
        let symbol = &self.lowering.linkage().symbols[id.0 as usize];
        let SymbolKind::Data(data) = &symbol.kind else { return None };
        let end = offset.checked_add(place.access.bytes.into()).filter(|&end| end <= data.size)?;
        if data.writable
            || symbol.binding == Binding::Weak
            || !data.pointers.is_empty()
            || !place.access.is_plain()
        {
            return None;
        }
        let byte = |at: u64| u64::from(data.bytes.get(at as usize).copied().unwrap_or(0));
        let number = (offset..end).rev().fold(0, |number, at| number << 8 | byte(at));
        Some(self.graph.int(if place.access.bytes > 4 { 64 } else { 32 }, number))
    }

    pub fn load_bits(&mut self, place: Place, bytes: u32, unit: u32) -> Bits {
        let mut bits = Bits::default();
        for piece in self.pieces(place, bytes, unit) {
            let value = self.known_contents(piece).unwrap_or_else(|| self.load_piece(piece));
            match piece.access.bytes {
                16 => self
                    .all_words(value)
                    .into_iter()
                    .for_each(|word| bits.push(self.graph, word, 32)),
                bytes => bits.push(self.graph, value, 8 * bytes),
            }
        }
        bits
    }

    /// Stores a whole number of bytes.
    pub fn store_bits(&mut self, place: Place, bits: &Bits, unit: u32) {
        for piece in self.pieces(place, bits.len() / 8, unit) {
            let start = 8 * piece.access.before;
            let (kind, data) = match piece.access.bytes {
                16 => {
                    let words =
                        [0, 1, 2, 3].map(|word| bits.read(self.graph, start + 32 * word, 32));
                    (Memory::Store, self.graph.join_words(&words))
                }
                bytes => (
                    match bytes {
                        1 => Memory::Store8,
                        2 => Memory::Store16,
                        _ => Memory::Store,
                    },
                    bits.read(self.graph, start, 8 * bytes),
                ),
            };
            self.access(kind, piece, &[data]);
        }
    }

    pub fn load_value(&mut self, place: Place, ty: TypeId) -> Result<Values> {
        let mut parts = Values::new();
        for (member, offset) in self.members(ty)? {
            let ((scalar, len), place) = (self.lanes(member), self.advanced(place, offset));
            let bits =
                self.load_bits(place, self.module.layout(member).store_size as u32, unit(scalar));
            parts.extend(self.read_scalars(&bits, scalar, len));
        }
        Ok(parts)
    }

    pub fn store_value(&mut self, place: Place, ty: TypeId, mut parts: &[Value]) -> Result<()> {
        for (member, offset) in self.members(ty)? {
            let ((scalar, len), place) = (self.lanes(member), self.advanced(place, offset));
            let (own, rest) = parts.split_at(scalar.parts() * len);
            let mut bits = self.bits_of(scalar, own);
            if !bits.len().is_multiple_of(8) {
                let (zero, padding) = (self.graph.int(32, 0), 8 - bits.len() % 8);
                bits.push(self.graph, zero, padding);
            }
            self.store_bits(place, &bits, unit(scalar));
            parts = rest;
        }
        Ok(())
    }

    /// Checks that the hardware can access a value of this type in one go, and gives its size.
    pub fn atomic_size(&self, place: Place, ty: TypeId) -> Result<u32> {
        let bytes = self.module.layout(ty).store_size;
        if !matches!(bytes, 1 | 2 | 4 | 8) {
            return self.refuse(format!(
                "atomic access to `{}` is not supported",
                self.module.types.show(ty)
            ));
        }
        if u64::from(place.access.align) < bytes {
            return self.refuse("an atomic access must be aligned to its size");
        }
        Ok(bytes as u32)
    }

    pub fn load(&mut self, inst: &Inst, access: ir::Access, pointer: ir::Value) -> Result<Values> {
        let place = self.place(inst, access, pointer)?;
        let parts = match place.access.is_atomic() {
            true => {
                self.atomically(inst, place, inst.ty, |t, place| t.load_value(place, inst.ty))?
            }
            false => self.load_value(place, inst.ty)?,
        };
        if let (Some(range), &[value]) = (self.module.notes(inst).range, &parts[..])
            && range.low < range.high
            && self.graph.access(value).is_some()
        {
            self.graph.bound(value, 1, range.high - 1);
        }
        Ok(parts)
    }

    pub fn store(
        &mut self,
        inst: &Inst,
        access: ir::Access,
        value: ir::Value,
        pointer: ir::Value,
    ) -> Result<Values> {
        let (place, ty, parts) =
            (self.place(inst, access, pointer)?, self.type_of(value), self.parts(value)?);
        let store = |t: &mut Self, place| t.store_value(place, ty, &parts).map(|()| Values::new());
        if place.access.is_atomic() {
            self.atomically(inst, place, ty, store)
        } else {
            store(self, place)
        }
    }

    /// Marks `address`, or else a new frame slot, as pointing into a new object.
    pub fn object(&mut self, object: Object, address: Option<Value>) -> Value {
        self.graph.objects.push(object);
        let op = Op::Object(self.graph.objects.len() as u32 - 1);
        match address {
            Some(address) => self.mark(op, address),
            None => self.graph.leaf(op, 32),
        }
    }

    /// A class for the next object alone.
    pub fn fresh_class(&self) -> u32 {
        SHARED_CLASS + 1 + self.graph.objects.len() as u32
    }

    pub fn frame_slot(&mut self, size: u64, align: u32) -> Result<Value> {
        if size.max(align.into()) >= PRIVATE_LIMIT {
            return self
                .refuse(format!("private memory is limited to {PRIVATE_LIMIT} bytes a work-item"));
        }
        let (class, slot) = (self.fresh_class(), Some(size as u32));
        let object =
            Object { space: Space::Private, class, constant: false, align: align.max(4), slot };
        Ok(self.object(object, None))
    }

    /// A private address as a pointer of type `pointer`.
    pub fn private_pointer(&mut self, address: Value, pointer: TypeId) -> Result<Value> {
        match self.space_of(pointer)? {
            Space::Private => Ok(address),
            Space::Flat if self.module.bits(pointer) == 64 => {
                Ok(self.flatten(address, Space::Private))
            }
            _ => self.refuse("an `alloca` must be in the private or the flat address space"),
        }
    }

    pub fn slot(&mut self, pointer: TypeId, size: u64, align: u32) -> Result<Value> {
        let address = self.frame_slot(size, align)?;
        self.private_pointer(address, pointer)
    }

    pub fn alloca(
        &mut self,
        pointer: TypeId,
        allocated: TypeId,
        count: ir::Value,
        align: u32,
    ) -> Result<Values> {
        let (parts, size) = (self.parts(count)?, self.module.layout(allocated).size);
        if let Some(count) = self.graph.constant(parts[0]).filter(|_| !self.is_in_cycle()) {
            let address = self.slot(pointer, size.saturating_mul(count), align)?;
            self.own_slot();
            return Ok(smallvec![address]);
        }
        // The lanes share a stack pointer, so each gets as much as the greediest.
        let count = self.resize(&parts, self.module.bits(self.type_of(count)), 32, false)[0];
        let bytes = self.graph.by(Pure::Mul, count, size);
        let (bytes, align) = (self.wave_maximum(bytes), align.max(4));
        let address = self.special(Special::StackAllocate { align }, 32, &[bytes], false);
        self.graph[address].uniform = true;
        self.graph.bound(address, align, PRIVATE_LIMIT);
        Ok(smallvec![self.private_pointer(address, pointer)?])
    }

    fn is_in_cycle(&self) -> bool {
        let (function, start) = (self.frame.function, self.frame.source);
        if start == ir::BlockId::ENTRY {
            return false;
        }
        let (mut seen, mut work) = (vec![false; function.blocks.len()], vec![start]);
        while let Some(block) = work.pop() {
            let unseen = |next: &&ir::BlockId| !std::mem::replace(&mut seen[next.index()], true);
            work.extend(function.successors(block).iter().filter(unseen));
        }
        seen[start.index()]
    }

    /// Reads an LDS address from the table, in the first block: every later use shares it.
    fn look_up(&mut self, table: SymbolId, column: u32, align: u32) -> Value {
        let graph = &mut self.graph;
        let (table, row) =
            (graph.leaf(Op::Symbol(table), 64), graph.leaf(Op::Input(Input::LdsRow), 32));
        let row = graph.convert(Pure::ZExt, 64, row);
        let row = graph.binary(Pure::Add, table, row);
        let address = graph.by(Pure::Add, row, column.into());
        let mut place = self.plain_place(address, Space::Constant, 4);
        place.access.bytes = 4;
        let load = self.graph.push_load(place.access, place.address);
        self.graph.bound(load, align.max(4), 2 * u64::from(self.lowering.target.lds_bytes));
        self.graph[BlockId::ENTRY].body.insert(0, load);
        load
    }

    pub fn global_address(&mut self, id: GlobalId) -> Result<Value> {
        if let Some(&address) = self.source.globals.get(&id) {
            return Ok(address);
        }
        let global = self.module.global(id);
        if global.space == space::GDS {
            return self.gds_variable(id);
        }
        let (address, space, is_static) = match self.lowering.home(self.root, id) {
            Home::Symbol(symbol) => {
                let address = self.graph.leaf(Op::Symbol(symbol), 64);
                self.graph.bound(address, global.align, u64::MAX);
                let bits = self.module.data_layout.pointer_bits(global.space).min(64);
                (self.resize(&[address], 64, bits, false)[0], Space::Global, false)
            }
            Home::Lds(address) => (
                self.graph.int(32, address.into()),
                Space::Local,
                self.module.layout(global.ty).size > 0,
            ),
            Home::LinkedLds(symbol) => {
                let address = self.graph.leaf(Op::Symbol(symbol), 64);
                self.graph.bound(address, global.align, i32::MAX as u64);
                (self.graph.low(address), Space::Local, false)
            }
            Home::InTable(table, column) => (
                self.look_up(table, column, global.align),
                Space::Local,
                self.module.layout(global.ty).size > 0,
            ),
            // As llc does: the module may be a library, and the function never run.
            Home::Nowhere => {
                self.trap();
                return Ok(self.graph.leaf(Op::Undef, 32));
            }
        };
        let class = if is_static { self.fresh_class() } else { SHARED_CLASS };
        let object =
            Object { space, class, constant: global.constant, align: global.align, slot: None };
        let address = self.object(object, Some(address));
        self.source.globals.insert(id, address);
        Ok(address)
    }
}

fn unit(scalar: Scalar) -> u32 {
    if scalar.bits == 64 { 8 } else { 4 }
}
