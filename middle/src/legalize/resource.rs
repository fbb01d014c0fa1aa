//! Images and buffers. Their many operands are packed as the hardware takes them, for the
//! operators of `rules/images.rules` and `rules/buffers.rules`, which also describe the controls.

use egisel_isa::abi::Scope;
use egisel_isa::{Feature, Field};
use egisel_llvm_ir::{self as ir, Inst, Result, TypeId};
use egisel_mir::info::{Ordering, Sync};
use smallvec::smallvec;

use super::Translator;
use super::value::Scalar;
use crate::ssa::{Flags, Op, Pure, Value, Values, mask};

/// Each dimension's name, axes, coordinates, and whether it has layers.
const DIMENSIONS: [(&str, usize, usize, bool); 8] = [
    ("1d", 1, 1, false),
    ("2d", 2, 2, false),
    ("3d", 3, 3, false),
    ("cube", 2, 3, true),
    ("1darray", 1, 2, true),
    ("2darray", 2, 3, true),
    ("2dmsaa", 2, 3, false),
    ("2darraymsaa", 2, 4, true),
];

/// The bits of a cache policy that the hardware has: `glc` and `slc`.
const CACHE_BITS: u64 = 3;
/// And those that only RDNA, and only gfx942, have.
const DLC: u64 = 4;
const SC1: u64 = 16;
/// RDNA 4 has a scope of two bits here.
const SCOPE_SHIFT: u32 = 3;
pub const VOLATILE: u64 = 1 << 31;

/// The cache policy that gives an instruction these bits.
pub fn policy_of(bits: egisel_isa::Modifiers) -> u64 {
    let [dlc, sc1] = [Field::Dlc, Field::Sc1].map(|field| u64::from(bits.is(field)));
    u64::from(bits.glc)
        | u64::from(bits.slc) << 1
        | (dlc * DLC)
        | (sc1 * SC1)
        | u64::from(bits.scope) << SCOPE_SHIFT
}

impl Translator<'_, '_> {
    /// A constant operand.
    pub fn immediate(&self, name: &str, operand: ir::Value) -> Result<u64> {
        let refusal =
            || self.refuse(format!("an operand of `llvm.amdgcn.{name}` must be a constant"));
        self.module.const_int(operand).map_or_else(refusal, Ok)
    }

    /// An access's cache policy. A volatile one passes the caches as any volatile access does.
    pub fn policy(&self, name: &str, operands: &[ir::Value], stores: bool) -> Result<u64> {
        let policy = self.immediate(name, operands[operands.len() - 1])?;
        if policy & VOLATILE == 0 || name.contains(".atomic.") && !name.contains("load") {
            return Ok(policy);
        }
        Ok(policy | policy_of(self.lowering.target.volatile_bits(stores)))
    }

    /// The data in a load's result, and whether a word follows it that tells of a failed fetch.
    fn fetched(&self, result: TypeId) -> (TypeId, bool) {
        match &self.module.types[result] {
            ir::Type::Struct { fields, .. } if let [data, TypeId::I32] = fields[..] => (data, true),
            _ => (result, false),
        }
    }

    /// An access under a cache policy, whose other bits are among its arguments.
    pub fn pinned_access(
        &mut self,
        name: &str,
        bits: u16,
        args: &[Value],
        has_effect: bool,
        policy: u64,
    ) -> Value {
        let value = self.pinned(name, bits, args, has_effect);
        if self.lowering.target.has(Feature::Gfx12Insts) {
            self.graph[value].scope = (policy >> SCOPE_SHIFT) as u8 & 3;
        }
        value
    }

    /// A buffer operator's control.
    pub fn buffer_control(&mut self, policy: u64, format: u64) -> Value {
        self.graph.int(32, (policy & (DLC | SC1)) << 7 | format << 2 | policy & CACHE_BITS)
    }

    /// Waits for an access if it was volatile, so that the next one cannot overtake it.
    pub fn complete_volatile(&mut self, policy: u64) {
        if policy & VOLATILE != 0 {
            let sync = Sync { ordering: Ordering::Monotonic, scope: Scope::Agent, one_space: true };
            let wait = self.graph.push(Op::Fence(sync), 0, &[]);
            self.append(wait);
        }
    }

    /// Two words as one argument of an operator.
    pub fn two_operands(&mut self, a: Value, b: Value) -> Value {
        self.graph.intrinsic("operands", 64, Flags::NONE, &[a, b])
    }

    /// The words of a scalar or a vector.
    pub fn operand_words(&mut self, operand: ir::Value) -> Result<Values> {
        let (parts, scalar) = (self.parts(operand)?, self.lanes(self.type_of(operand)).0);
        match scalar.bits {
            0 => self.refuse("this operand must be a scalar or a vector"),
            _ => Ok(self.words_of(scalar, &parts)),
        }
    }

    pub fn sized_operand(
        &mut self,
        name: &str,
        operand: ir::Value,
        count: usize,
    ) -> Result<Values> {
        let words = self.operand_words(operand)?;
        if words.len() == count { Ok(words) } else { self.unknown(&format!("amdgcn.{name}")) }
    }

    /// A result of type `ty` from some words. Any that are missing are undefined.
    pub fn result_in(&mut self, mut words: Values, ty: TypeId) -> Values {
        let (scalar, len) = self.lanes(ty);
        words.resize((scalar.bits as usize * len).div_ceil(32), self.graph.leaf(Op::Undef, 32));
        if words.is_empty() { words } else { self.scalars_in(&words, scalar, len) }
    }

    pub fn all_words(&mut self, value: Value) -> Values {
        (0..u32::from(self.graph[value].bits) / 32).map(|i| self.graph.word(value, i)).collect()
    }

    pub fn image(&mut self, name: &str, inst: &Inst) -> Result<Values> {
        if !self.lowering.target.has(Feature::ImageInsts) {
            return self.refuse(format!("{} has no image instructions", self.lowering.target.name));
        }
        let unknown = |t: &Self| t.unknown(&format!("amdgcn.{name}"));
        let (operation, dimension) = name.rsplit_once('.').unwrap_or_default();
        let Some((dim, &(_, axes, coordinates, layered))) =
            (0..).zip(&DIMENSIONS).find(|(_, d)| d.0 == dimension)
        else {
            return unknown(self);
        };
        let says = |word: &str| operation.split('.').any(|part| part == word);
        let (is_atomic, is_sampled) =
            (says("atomic"), says("sample") || says("gather4") || says("getlod"));
        let data = usize::from(is_atomic || says("store")) + usize::from(says("cmpswap"));
        let slopes = if says("d") || says("cd") { axes } else { 0 };
        let body = if says("getresinfo") {
            1
        } else {
            coordinates + usize::from(says("mip") || says("l") || says("cl"))
        };
        let lengths = [says("o").into(), says("b").into(), says("c").into(), slopes, slopes, body];
        let operands = self.frame.function.operands(inst);
        let start = data + usize::from(!is_atomic);
        let end = start + lengths.iter().sum::<usize>();
        let (ty, has_status) = self.fetched(inst.ty);
        let (result, len) = self.lanes(ty);
        if operands.len() != end + if is_sampled { 5 } else { 3 }
            || (result.bits == 0) != says("store")
        {
            return unknown(self);
        }
        let reports = self.small_immediate(name, operands[operands.len() - 2], 2)?;
        if reports != 0
            && (data > 0
                || says("getresinfo")
                || says("getlod")
                || self.lowering.target.has(Feature::Gfx90aInsts))
        {
            return self.refuse("`tfe` and `lwe` are not supported on this operation or processor");
        }
        let before = lengths[..3].iter().sum();
        let address =
            self.image_address(&operands[start..end], [before, slopes, slopes, body], is_sampled)?;

        let mut data_words = Values::new();
        for &operand in &operands[..data] {
            data_words.extend(self.operand_words(operand)?);
        }
        let (element, len) =
            if data > 0 { self.lanes(self.type_of(operands[0])) } else { (result, len) };
        let policy = self.policy(name, operands, data > 0)?;
        let mut dmask = if is_atomic {
            (1 << data_words.len().min(4)) - 1
        } else {
            self.immediate(name, operands[data])? & 15
        };
        // The elements of the result that a load is to fill.
        let mut kept = u8::MAX;
        // A fetch of no channel would report nothing.
        dmask |= u64::from(reports != 0 && dmask == 0);
        if data == 0 && len > 1 && !has_status && !says("gather4") && policy & VOLATILE == 0 {
            let read = self.elements_read();
            let loads =
                |i: &u8| self.graph.choose("loads-channel", &[(1, u64::from(read >> i & 1))]);
            let read: u8 = (0..4).filter(loads).map(|i| 1 << i).sum();
            let wanted = (0..4)
                .filter(|bit| dmask >> bit & 1 != 0)
                .zip(0..)
                .filter(|(_, i)| read >> i & 1 != 0);
            let narrowed: u64 = wanted.map(|(bit, _)| 1 << bit).sum();
            if narrowed != 0 {
                (dmask, kept) = (narrowed, read);
            }
        }
        let channels = if says("gather4") { 4 } else { dmask.count_ones() as usize };
        let words = if is_atomic {
            data_words.len()
        } else {
            (channels * element.bits as usize).div_ceil(32)
        };
        if channels == 0 {
            return self.filled(inst.ty, Op::Undef);
        }
        if words > 4 || (!is_atomic && !matches!(element.bits, 16 | 32)) || len > 4 {
            return unknown(self);
        }
        if element.bits == 16 && !self.lowering.target.has(Feature::PackedD16) {
            return self.refuse(format!(
                "16-bit image data is not supported on {}",
                self.lowering.target.name
            ));
        }
        let is_unnormalised = !is_sampled || self.immediate(name, operands[end + 2])? != 0;
        let switches = [is_unnormalised, layered, false, element.bits == 16];
        let switches = switches.iter().rfold(0, |bits, &on| bits << 1 | u64::from(on));
        let high = reports << 15 | (policy & DLC) << 11 | dim << 10;
        let control = self.graph.int(32, high | switches << 6 | dmask << 2 | policy & CACHE_BITS);
        let mut descriptors = self.sized_operand(name, operands[end], 8)?;
        if is_sampled {
            descriptors.extend(self.sized_operand(name, operands[end + 1], 4)?);
        }
        let data = (data > 0).then(|| {
            data_words.resize(words, self.graph.leaf(Op::Undef, 32));
            self.graph.join_words(&data_words)
        });
        let given = if says("store") { 0 } else { words + usize::from(reports != 0) };
        let has_effect = data.is_some() || policy & VOLATILE != 0;
        let mut words = self.with_uniform(&descriptors, given, |t, descriptors| {
            let mut args: Values = smallvec![address];
            args.extend(descriptors.chunks(8).map(|words| t.graph.join_words(words)));
            let scalars = 1..args.len();
            args.extend(data.into_iter().chain([control]));
            let value = t.pinned_access(operation, 32 * given as u16, &args, has_effect, policy);
            t.demand_uniform(value, scalars);
            t.all_words(value)
        });
        self.complete_volatile(policy);
        let status = if reports != 0 { words.pop() } else { None };
        let status = has_status.then(|| status.unwrap_or_else(|| self.graph.leaf(Op::Undef, 32)));
        let mut given = self.result_in(words, ty).into_iter();
        let count = given.len();
        let element = |i: usize| {
            let filled = (kept >> i & 1 != 0).then(|| given.next()).flatten();
            filled.unwrap_or_else(|| self.graph.leaf(Op::Undef, result.width()))
        };
        Ok((0..count).map(element).chain(status).collect())
    }

    /// The address as `rules/image-addresses.rules` takes it: groups of these lengths, in 32 bits.
    fn image_address(
        &mut self,
        mut operands: &[ir::Value],
        lengths: [usize; 4],
        is_float: bool,
    ) -> Result<Value> {
        let (target, mut groups) = (&self.lowering.target, Values::new());
        let has_a16 = target.has(Feature::R128A16) || target.has(Feature::A16);
        let bits = 32 * operands.len() as u16;
        for length in lengths.into_iter().filter(|&length| length > 0) {
            let mut words = Values::new();
            for &operand in operands.split_off(..length).expect("the operands were counted") {
                let (scalar, len) = self.lanes(self.type_of(operand));
                if len != 1 || !matches!(scalar.bits, 16 | 32) || scalar.is_bfloat() {
                    return self.refuse("an image's coordinates must be scalars of 16 or 32 bits");
                }
                if scalar.bits == 16 && !has_a16 {
                    let name = self.lowering.target.name;
                    return self.refuse(format!(
                        "{name} has no 16-bit image addresses: they need `r128-a16` or `a16`"
                    ));
                }
                let part = self.parts(operand)?[0];
                words.push(match self.graph[part].bits {
                    16 if is_float => self.graph.convert(Pure::FPExt, 32, part),
                    16 => self.graph.convert(Pure::ZExt, 32, part),
                    _ => self.resize(&[part], scalar.bits, 32, false)[0],
                });
            }
            if length > 4 {
                return self
                    .refuse("an image's address has at most four coordinates, with its level");
            }
            groups.push(self.graph.intrinsic("words", 32 * length as u16, Flags::NONE, &words));
        }
        Ok(self.graph.intrinsic("address", bits, Flags::NONE, &groups))
    }

    /// The intrinsics `raw.*` and `struct.*`.
    pub fn buffer(&mut self, name: &str, inst: &Inst) -> Result<Values> {
        let unknown = |t: &Self| t.unknown(&format!("amdgcn.{name}"));
        let parts: smallvec::SmallVec<[&[u8]; 8]> =
            name.as_bytes().split(|&byte| byte == b'.').collect();
        let says = |word: &str| parts.contains(&word.as_bytes());
        let operands = self.frame.function.operands(inst);
        let update = name.split_once(".buffer.atomic.").map(|halves| halves.1);
        let (is_indexed, is_typed) = (says("struct"), says("tbuffer"));
        let data = usize::from(update.is_some() || says("store")) + usize::from(says("cmpswap"));
        let at_offset = data + 1 + usize::from(is_indexed);
        if operands.len() != at_offset + 3 + usize::from(is_typed)
            || (inst.ty == TypeId::VOID) != says("store")
        {
            return unknown(self);
        }
        let (ty, has_status) = if data > 0 { (inst.ty, false) } else { self.fetched(inst.ty) };
        let (element, len) = self.lanes(if data > 0 { self.type_of(operands[0]) } else { ty });
        let bits = element.bits as usize * len;
        let family = if is_typed { "tbuffer" } else { "buffer" };
        let verb = if data > 0 { "store" } else { "load" };
        let mut operation = match (update, bits) {
            (Some("fadd"), 32) if len == 2 => format!(
                "buffer.atomic.fadd.{}",
                if element.is_bfloat() { "bfloats" } else { "halves" }
            ),
            (Some(update), _) if len > 1 && update.starts_with('f') => return unknown(self),
            (Some(update), 32 | 64) => format!("buffer.atomic.{update}"),
            (None, _)
                if (says("format") || is_typed) && len <= 4 && matches!(element.bits, 16 | 32) =>
            {
                format!(
                    "{family}.{verb}.{}{}",
                    if element.bits == 16 { "d16_" } else { "" },
                    &"xyzw"[..len]
                )
            }
            (None, 8 | 16 | 32 | 64 | 96 | 128) if !says("format") && !is_typed => {
                format!("buffer.{verb}.b{bits}")
            }
            _ => return unknown(self),
        };
        if has_status {
            operation += ".tfe";
        }
        let mut data_words = Values::new();
        for &operand in &operands[..data] {
            data_words.extend(self.operand_words(operand)?);
        }
        let offset = self.sized_operand(name, operands[at_offset], 1)?[0];
        let mut address = self.graph.intrinsic("buffer-offset", 32, Flags::NONE, &[offset]);
        if is_indexed {
            let index = self.sized_operand(name, operands[data + 1], 1)?[0];
            address = self.two_operands(index, address);
        }
        let policy = self.policy(name, operands, data > 0)?;
        let format =
            if is_typed { self.immediate(name, operands[operands.len() - 2])? & 0x7f } else { 0 };
        let control = self.buffer_control(policy, format);
        let mut scalars = self.sized_operand(name, operands[data], 4)?;
        scalars.extend(self.sized_operand(name, operands[at_offset + 1], 1)?);
        let given = if says("store") {
            0
        } else if update.is_some() {
            data_words.len()
        } else {
            bits.div_ceil(32) + usize::from(has_status)
        };
        let mut words = self.with_uniform(&scalars, given, |t, scalars| {
            let mut args: Values = smallvec![
                t.graph.join_words(&scalars[..4]),
                t.two_operands(scalars[4], control),
                address
            ];
            args.extend((data > 0).then(|| t.graph.join_words(&data_words)));
            let has_effect = data > 0 || policy & VOLATILE != 0 || says("atomic");
            let value = t.pinned_access(&operation, 32 * given as u16, &args, has_effect, policy);
            t.demand_uniform(value, 0..2);
            if matches!(&operation[..], "buffer.load.b8" | "buffer.load.b16") {
                t.graph.bound(value, 1, mask(bits as u32));
            }
            t.all_words(value)
        });
        // Nor may one atomic load overtake another.
        self.complete_volatile(if says("atomic") && data == 0 { VOLATILE } else { policy });
        let status = if has_status { words.pop() } else { None };
        Ok(self.result_in(words, ty).into_iter().chain(status).collect())
    }

    pub fn scalar_buffer_load(&mut self, name: &str, inst: &Inst) -> Result<Values> {
        let (&[descriptor, offset, policy], bits @ (32 | 64 | 96 | 128 | 256 | 512)) =
            (self.frame.function.operands(inst), self.module.bits(inst.ty))
        else {
            return self.unknown(&format!("amdgcn.{name}"));
        };
        let (mut scalars, offset) =
            (self.sized_operand(name, descriptor, 4)?, self.sized_operand(name, offset, 1)?[0]);
        scalars.push(offset);
        let (bits, policy) = (bits.next_power_of_two(), self.immediate(name, policy)?);
        let control = (policy & DLC) << 7 | policy & 1;
        let words = self.with_uniform(&scalars, bits as usize / 32, |t, scalars| {
            let mut args: Values = smallvec![t.graph.join_words(&scalars[..4]), scalars[4]];
            args.extend((control != 0).then(|| t.graph.int(32, control)));
            let operator =
                if control == 0 { "scalar-buffer.load" } else { "scalar-buffer.load.coherent" };
            let value = t.pinned_access(operator, bits as u16, &args, false, policy);
            t.graph[value].uniform = true;
            t.demand_uniform(value, 0..2);
            t.all_words(value)
        });
        Ok(self.result_in(words, inst.ty))
    }

    /// `make.buffer.rsrc`: a base, a stride, a number of records and the last word.
    pub fn make_descriptor(&mut self, name: &str, inst: &Inst) -> Result<Values> {
        let at = self.offset_part(inst.ty);
        let (&[base, stride, records, last], 128 | 160 | 192) =
            (self.frame.function.operands(inst), self.module.bits(inst.ty))
        else {
            return self.unknown(&format!("amdgcn.{name}"));
        };
        let (base, stride) =
            (self.sized_operand(name, base, 2)?, self.sized_operand(name, stride, 1)?[0]);
        let second = self.words_of(Scalar::int(16), &[base[1], stride])[0];
        let mut words: Values = smallvec![
            base[0],
            second,
            self.operand_words(records)?[0],
            self.sized_operand(name, last, 1)?[0]
        ];
        if let Some(at) = at {
            words = self.start_of_buffer(&words, at);
        }
        Ok(self.result_in(words, inst.ty))
    }
}
