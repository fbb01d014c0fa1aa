//! Fences and atomic updates. What the hardware lacks becomes a compare-and-swap loop.

use egisel_isa::Feature;
use egisel_isa::abi::Scope;
use egisel_llvm_ir::{self as ir, BinaryOp, Inst, IntPredicate, Result, RmwOp, TypeId};
use egisel_mir::info::{Ordering, Space};
use smallvec::smallvec;

use super::Translator;
use super::memory::{Place, Route};
use super::value::Scalar;
use crate::space::UNORDERED;
use crate::ssa::{Atomic, Flags, Memory, Op, Pure, Terminator, Value, Values, mask};

/// As `!noalias.addrspace` numbers it.
const PRIVATE_SPACE: u32 = 5;

const INTEGER_UPDATES: [(RmwOp, Atomic); 10] = [
    (RmwOp::Sub, Atomic::Sub),
    (RmwOp::And, Atomic::And),
    (RmwOp::Or, Atomic::Or),
    (RmwOp::Xor, Atomic::Xor),
    (RmwOp::Max, Atomic::SMax),
    (RmwOp::Min, Atomic::SMin),
    (RmwOp::UMax, Atomic::UMax),
    (RmwOp::UMin, Atomic::UMin),
    (RmwOp::UIncWrap, Atomic::Inc),
    (RmwOp::UDecWrap, Atomic::Dec),
];

/// The aligned 32 or 64 bits that hold an atomic value, and where in them it lies.
struct Container {
    place: Place,
    shift: Value,
    bits: u32,
}

impl Translator<'_, '_> {
    pub fn fence(&mut self, ordering: ir::Ordering, scope: ir::ScopeId) -> Result<Values> {
        let fence = self.graph.push(Op::Fence(self.sync(ordering, scope)?), 0, &[]);
        self.append(fence);
        Ok(Values::new())
    }

    /// Makes an atomic access. One of 64 bits that the hardware gets wrong in private memory first
    /// tests where its address points, and there needs only plain accesses.
    pub fn atomically(
        &mut self,
        inst: &Inst,
        place: Place,
        ty: TypeId,
        access: impl Fn(&mut Self, Place) -> Result<Values>,
    ) -> Result<Values> {
        let only_moves = matches!(inst.op, ir::Op::Load(_) | ir::Op::Store(_));
        if !place.access.is_atomic()
            || self.atomic_size(place, ty)? < 8
            || place.access.space != Space::Flat
            || self.module.notes(inst).excluded_spaces >> PRIVATE_SPACE & 1 != 0
            || (only_moves && self.lowering.target.has(Feature::MultiDwordFlatScratch))
        {
            return access(self, place);
        }
        let condition = self.graph.make(Op::IsPrivate, 1, Flags::NONE, &[place.address]);
        let [then, otherwise, join] = [(); 3].map(|()| self.graph.new_block());
        self.end_block(Terminator::Branch { condition, then, otherwise });
        let address =
            self.graph.make(Op::Unflatten(Space::Private), 32, Flags::NONE, &[place.address]);
        let mut private = self.plain_place(address, Space::Private, 8);
        private.access.volatile = place.access.volatile;
        let mut results = Vec::new();
        for (block, place) in [(then, private), (otherwise, place)] {
            self.block = block;
            results.push(access(self, place)?);
            self.end_block(Terminator::Jump(join));
        }
        self.block = join;
        let merge =
            |(&a, &b): (&Value, &Value)| self.graph.new_phi(join, self.graph[a].bits, &[a, b]);
        Ok(results[0].iter().zip(&results[1]).map(merge).collect())
    }

    fn cell(&mut self, mut place: Place, bytes: u32) -> Container {
        let mut shift = self.graph.int(32, 0);
        if place.access.align < 4 {
            let low = self.graph.low(place.address);
            let byte = self.graph.zero_above(low, 2);
            shift = self.graph.by(Pure::Shl, byte, 3);
            place.address = self.graph.by(Pure::And, place.address, !3);
        }
        (place.access.bytes, place.access.align) = (bytes.max(4), bytes.max(4));
        Container { place, shift, bits: 8 * bytes }
    }

    fn atomic(&mut self, kind: Memory, place: Place, data: &[Value]) -> Value {
        self.access(kind, place, data).expect("an atomic has a result")
    }

    fn packed(&mut self, ty: TypeId, parts: &[Value]) -> Value {
        let words = self.words_of(self.lanes(ty).0, parts);
        self.graph.join_words(&words)
    }

    fn unpacked(&mut self, ty: TypeId, value: Value) -> Values {
        let (bits, (scalar, len)) =
            (self.bits_of(Scalar::int(self.graph[value].bits.into()), &[value]), self.lanes(ty));
        self.read_scalars(&bits, scalar, len)
    }

    /// The contents of a cell, with `value` in its place.
    fn with_value(&mut self, cell: &Container, contents: Value, value: Value) -> Value {
        if cell.bits >= 32 {
            return value;
        }
        let graph = &mut self.graph;
        let (ones, value) = (graph.int(32, mask(cell.bits)), graph.zero_above(value, cell.bits));
        let [field, value] = [ones, value].map(|x| graph.binary(Pure::Shl, x, cell.shift));
        let others = graph.not(field);
        let kept = graph.binary(Pure::And, contents, others);
        graph.binary(Pure::Or, kept, value)
    }

    /// Replaces a cell's value by a function of it, and returns the old one.
    fn swap_in_loop(
        &mut self,
        cell: &Container,
        change: impl FnOnce(&mut Self, Value) -> Value,
    ) -> Value {
        let mut peek = cell.place;
        peek.access.sync.ordering = Ordering::Monotonic;
        peek.access.sync.scope = Scope::SingleThread;
        let first = self.load_piece(peek);
        let contents = self.repeat(&[first], |t, expected| {
            let old = t.graph.binary(Pure::LShr, expected[0], cell.shift);
            let new = change(t, old);
            let new = t.with_value(cell, expected[0], new);
            let found = t.atomic(Memory::CompareSwap, cell.place, &[expected[0], new]);
            (smallvec![found], t.graph.binary(Pure::Ne, found, expected[0]))
        });
        self.graph.binary(Pure::LShr, contents[0], cell.shift)
    }

    pub fn update(
        &mut self,
        inst: &Inst,
        op: RmwOp,
        access: ir::Access,
        operands: &[ir::Value],
    ) -> Result<Values> {
        let (place, value) = (self.place(inst, access, operands[0])?, self.parts(operands[1])?);
        self.atomically(inst, place, inst.ty, |t, place| t.update_at(inst, op, place, &value))
    }

    fn update_at(
        &mut self,
        inst: &Inst,
        op: RmwOp,
        place: Place,
        value: &[Value],
    ) -> Result<Values> {
        // An update that changes nothing may as well be a sum, which PCI Express has.
        let is_zero = value.iter().all(|&part| self.graph.constant(part) == Some(0));
        let is_idle = is_zero && matches!(op, RmwOp::Or | RmwOp::Xor | RmwOp::Sub | RmwOp::UMax);
        let (ty, op) = (inst.ty, if is_idle { RmwOp::Add } else { op });
        if place.access.sync == UNORDERED {
            let old = self.load_value(place, ty)?;
            let new = self.updated(op, ty, &old, value);
            return self.store_value(place, ty, &new).map(|()| old);
        }
        let bytes = self.atomic_size(place, ty)?;
        let cell = self.cell(place, bytes);
        let old = match self.native_update(inst, op, place).filter(|_| bytes >= 4) {
            Some(atomic) => {
                let data = self.packed(ty, value);
                self.atomic(Memory::Atomic(atomic), cell.place, &[data])
            }
            None => self.swap_in_loop(&cell, |t, old| {
                let old = t.unpacked(ty, old);
                let new = t.updated(op, ty, &old, value);
                t.packed(ty, &new)
            }),
        };
        Ok(self.unpacked(ty, old))
    }

    /// The instruction for an update, if there is one and the rules choose it.
    fn native_update(&mut self, inst: &Inst, op: RmwOp, place: Place) -> Option<Atomic> {
        let (element, len) = (self.element(op, inst.ty), self.lanes(inst.ty).1);
        let (atomic, question) = match (op, inst.ty) {
            (RmwOp::Xchg, _) => (Atomic::Swap, "is-native-exchange-or-sum"),
            (RmwOp::Add, _) => (Atomic::Add, "is-native-exchange-or-sum"),
            (RmwOp::FAdd, TypeId::F32) => (Atomic::FAdd, "is-native-float-sum"),
            (RmwOp::FAdd, TypeId::F64) => (Atomic::FAdd, "is-native-double-sum"),
            (RmwOp::FAdd, _) if (element.bits, len) == (16, 2) => match element.is_bfloat() {
                true => (Atomic::FAddBfloats, "is-native-bfloat-sum"),
                false => (Atomic::FAddHalves, "is-native-half-sum"),
            },
            (RmwOp::FMin, TypeId::F32) => (Atomic::FMin, "is-native-float-extreme"),
            (RmwOp::FMax, TypeId::F32) => (Atomic::FMax, "is-native-float-extreme"),
            (RmwOp::FMin, TypeId::F64) => (Atomic::FMin, "is-native-double-extreme"),
            (RmwOp::FMax, TypeId::F64) => (Atomic::FMax, "is-native-double-extreme"),
            _ => (INTEGER_UPDATES.iter().find(|it| it.0 == op)?.1, "is-native-integer"),
        };
        let is_integer = matches!(question, "is-native-exchange-or-sum" | "is-native-integer");
        if !is_integer && !matches!(place.route, Route::Plain) {
            return None;
        }
        let facts = [
            place.access.space == Space::Local,
            place.access.space == Space::Global,
            place.access.sync.scope == Scope::System,
            inst.flags.contains(ir::Flags::NO_REMOTE),
            inst.flags.contains(ir::Flags::NO_FINE_GRAINED),
            inst.flags.contains(ir::Flags::IGNORE_DENORMAL_MODE),
        ];
        let facts = facts.iter().rfold(0, |bits, &is_so| bits << 1 | u64::from(is_so));
        self.graph.choose(question, &[(32, facts)]).then_some(atomic)
    }

    /// The retired intrinsics for sums of `bfloat` have them as `i16`.
    fn element(&self, op: RmwOp, ty: TypeId) -> Scalar {
        let scalar = self.lanes(ty).0;
        Scalar { float: scalar.float.or(op.is_float().then_some(ir::FloatKind::BF16)), ..scalar }
    }

    /// What an update leaves in memory.
    fn updated(&mut self, op: RmwOp, ty: TypeId, old: &[Value], value: &[Value]) -> Values {
        use RmwOp::*;
        let scalar = self.element(op, ty);
        let bits = scalar.bits;
        let float = |t: &mut Self, name: &str| {
            old.iter()
                .zip(value)
                .map(|(&a, &b)| t.float_call(name, scalar, Flags::NONE, &[a, b]))
                .collect()
        };
        match op {
            Xchg => Values::from_slice(value),
            Add => self.apply(BinaryOp::Add, bits, old, value),
            Sub => self.apply(BinaryOp::Sub, bits, old, value),
            And => self.apply(BinaryOp::And, bits, old, value),
            Or => self.apply(BinaryOp::Or, bits, old, value),
            Xor => self.apply(BinaryOp::Xor, bits, old, value),
            Nand => {
                let both = self.apply(BinaryOp::And, bits, old, value);
                self.apply_constant(BinaryOp::Xor, bits, &both, -1)
            }
            Max => self.extreme("smax", bits, old, value),
            Min => self.extreme("smin", bits, old, value),
            UMax => self.extreme("umax", bits, old, value),
            UMin => self.extreme("umin", bits, old, value),
            UIncWrap => {
                let (next, zero) =
                    (self.apply_constant(BinaryOp::Add, bits, old, 1), self.integer(bits, 0));
                let wraps = self.compare(IntPredicate::Uge, bits, old, value);
                self.choose(wraps, &zero, &next)
            }
            UDecWrap => {
                // Zero wraps to the greatest number, so one test covers both reasons to restart.
                let next = self.apply_constant(BinaryOp::Add, bits, old, -1);
                self.extreme("umin", bits, &next, value)
            }
            USubCond => {
                let less = self.apply(BinaryOp::Sub, bits, old, value);
                self.extreme("umin", bits, &less, old)
            }
            USubSat => self.saturating("usub.sat", bits, old, value),
            FAdd | FSub => {
                let op = if op == FAdd { BinaryOp::FAdd } else { BinaryOp::FSub };
                old.iter()
                    .zip(value)
                    .map(|(&a, &b)| self.float_binary(op, scalar, Flags::NONE, a, b))
                    .collect()
            }
            FMax => float(self, "maxnum"),
            FMin => float(self, "minnum"),
            FMaximum => float(self, "maximum"),
            FMinimum => float(self, "minimum"),
            FMaximumNum => float(self, "maximumnum"),
            FMinimumNum => float(self, "minimumnum"),
        }
    }

    pub fn compare_exchange(
        &mut self,
        inst: &Inst,
        failure: ir::Ordering,
        mut access: ir::Access,
        operands: &[ir::Value],
    ) -> Result<Values> {
        access.ordering = match (access.ordering, failure) {
            (ir::Ordering::Release, ir::Ordering::Acquire) => ir::Ordering::AcqRel,
            (success, failure) => success.max(failure),
        };
        let (place, ty) = (self.place(inst, access, operands[0])?, self.type_of(operands[1]));
        let (expected, new, bits) =
            (self.parts(operands[1])?, self.parts(operands[2])?, self.module.bits(ty));
        let outcome = |t: &mut Self, old: &[Value]| {
            let same = t.compare(IntPredicate::Eq, bits, old, &expected);
            t.choose(same, &new, old)
        };
        let mut old = self.atomically(inst, place, ty, |t, place| {
            if place.access.sync == UNORDERED {
                let old = t.load_value(place, ty)?;
                let left = outcome(t, &old);
                return t.store_value(place, ty, &left).map(|()| old);
            }
            let bytes = t.atomic_size(place, ty)?;
            let cell = t.cell(place, bytes);
            Ok(smallvec![match bytes {
                4.. => t.atomic(Memory::CompareSwap, cell.place, &[expected[0], new[0]]),
                _ => t.swap_in_loop(&cell, |t, old| outcome(t, &[old])[0]),
            }])
        })?;
        let succeeded = self.compare(IntPredicate::Eq, bits, &old, &expected);
        old.push(succeeded);
        Ok(old)
    }
}
