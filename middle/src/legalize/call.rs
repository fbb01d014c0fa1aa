//! Calls, and a function's own entry and return.
//!
//! Values cross a call as 32-bit words, laid out as llc does: each scalar has its own words, but
//! the 16-bit elements of a vector go in pairs.

use egisel_isa::abi::Calling;
use egisel_llvm_ir::{
    self as ir, CallSite, Callee, CallingConv, FuncId, Inst, ParamAttrs, Result, TypeId,
};
use egisel_mir::info::{Convention, Space, SymbolId};
use smallvec::smallvec;

use super::Translator;
use super::passing::{Passed, Passing};
use super::shader::stage_of;
use super::value::Scalar;
use crate::ssa::{KnownBits, Op, Terminator, Value, Values, mask};

/// The VGPRs from here on are preserved in turns, so hold no result.
const MOST_RESULT_WORDS: usize = 40;

/// The arguments of a call so far. Those on the stack are stored as they come.
struct Given {
    passing: Passing,
    scalars: Values,
    vectors: Values,
    top: Option<Value>,
}

impl Given {
    fn new(passing: Passing) -> Given {
        Given { passing, scalars: Values::new(), vectors: Values::new(), top: None }
    }
}

impl<'a> Translator<'_, 'a> {
    /// The runs of scalars in a type that each start a new word.
    pub fn word_groups(&self, ty: TypeId) -> Result<Vec<(Scalar, usize)>> {
        let mut groups = Vec::new();
        for (member, _) in self.members(ty)? {
            match self.lanes(member) {
                (scalar, len) if scalar.bits == 16 => groups.push((scalar, len)),
                (scalar, len) => groups.extend(std::iter::repeat_n((scalar, 1), len)),
            }
        }
        Ok(groups)
    }

    pub fn word_count(&self, ty: TypeId) -> Result<usize> {
        Ok(self
            .word_groups(ty)?
            .iter()
            .map(|&(scalar, len)| (scalar.bits as usize * len).div_ceil(32))
            .sum())
    }

    fn pack_words(&mut self, ty: TypeId, attrs: ParamAttrs, mut parts: &[Value]) -> Result<Values> {
        if let (&ir::Type::Int(bits @ ..32), true) =
            (&self.module.types[ty], attrs.zeroext || attrs.signext)
        {
            return Ok(smallvec![self.extended(parts[0], bits, attrs.signext)]);
        }
        let mut words = Values::new();
        for (scalar, len) in self.word_groups(ty)? {
            let (own, rest) = parts.split_at(scalar.parts() * len);
            words.extend(self.words_of(scalar, own));
            parts = rest;
        }
        Ok(words)
    }

    fn unpack_words(&mut self, ty: TypeId, mut words: &[Value]) -> Result<Values> {
        let mut parts = Values::new();
        for (scalar, len) in self.word_groups(ty)? {
            let (own, rest) = words.split_at((scalar.bits as usize * len).div_ceil(32));
            parts.extend(self.scalars_in(own, scalar, len));
            words = rest;
        }
        Ok(parts)
    }

    /// Translates the root function.
    pub fn entry(&mut self) -> Result<()> {
        let function = self.module.function(self.root);
        self.graph.last_id = self.lowering.last_ids(self.root);
        self.graph.wave_size = self.lowering.target.wave_size;
        self.graph.computes_pairs = self.graph.choose("joins-pairs", &[]);
        if let Convention::Kernel(kernel) = &self.graph.info.convention {
            let arguments = self.kernel_arguments(&kernel.clone())?;
            self.body(function, arguments)?;
            self.leave(Values::new());
            return Ok(());
        }
        let stage = stage_of(function.conv);
        let calling = match stage {
            Some(_) => Calling::Usual,
            None => self.calling(function.conv, Some(self.root))?,
        };
        self.graph.info.calling = calling;

        let mut passing = if stage.is_some() {
            self.shader_passing()
        } else {
            Passing::of_call(calling, &self.lowering.target)
        };
        let next_word = |t: &mut Self, passing: &mut Passing, inreg: bool| {
            t.graph.leaf(Op::Input(passing.input(inreg)), 32)
        };
        let is_indirect = stage.is_none() && self.returns_in_memory(calling, function.result)?;
        let result_pointer = is_indirect.then(|| next_word(self, &mut passing, false));
        let mut arguments = Vec::new();
        for param in &function.params {
            if let Some(copy @ (size, align)) = self.by_value(param.attrs) {
                if stage.is_some() {
                    return self.refuse("a shader cannot have a `byval` parameter");
                }
                arguments.push(smallvec![self.received_copy(
                    param.ty,
                    passing.bytes(size, align),
                    copy
                )?]);
                continue;
            }
            let count = self.word_count(param.ty)?;
            let words: Values =
                (0..count).map(|_| next_word(self, &mut passing, param.attrs.inreg)).collect();
            self.trust_extension(param, &words);
            arguments.push(self.unpack_words(param.ty, &words)?);
        }
        if function.variadic {
            let words = [(); 2].map(|()| next_word(self, &mut passing, false));
            self.variable_arguments = Some(self.graph.join_words(&words));
        }
        self.check_stack_arguments(&passing)?;
        let result = self.body(function, arguments)?;
        let mut words = Values::new();
        match result_pointer {
            Some(address) => {
                let place = self.plain_place(address, Space::Private, 4);
                self.store_value(place, function.result, &result)?;
            }
            None => words = self.pack_words(function.result, function.result_attrs, &result)?,
        }
        self.graph.info.convention = match stage {
            None => Convention::Callable {
                parameters: passing.parameters(),
                results: words.len() as u32,
            },
            Some(stage) => Convention::Shader(self.describe_shader(stage, &passing, &mut words)?),
        };
        self.leave(words);
        Ok(())
    }

    /// The caller has extended a narrow integer, if the parameter says so.
    fn trust_extension(&mut self, param: &ir::Param, words: &[Value]) {
        if let ir::Type::Int(bits @ ..32) = self.module.types[param.ty] {
            if param.attrs.zeroext {
                self.graph.bound(words[0], 1, mask(bits));
            } else if param.attrs.signext {
                self.graph[words[0]].known = KnownBits::sign_extended(bits as u8, 32);
            }
        }
    }

    /// Leads the lanes that inlined bodies have killed to the function's return.
    pub(super) fn join_killed(&mut self) {
        let words = self.graph.block_ids().find_map(|block| match &self.graph[block].terminator {
            Terminator::Return(words) => Some((block, Values::from_slice(words))),
            _ => None,
        });
        let (block, words) = words.expect("a function returns until it is simplified");
        self.block = block;
        self.leave(words);
    }

    /// Returns, together with any lanes that were killed.
    fn leave(&mut self, mut words: Values) {
        if !self.killed.is_empty() {
            let (exit, undef) = (self.graph.new_block(), self.graph.leaf(Op::Undef, 32));
            for word in &mut words {
                let mut args = Values::from_elem(undef, self.killed.len());
                args.push(*word);
                *word = self.graph.new_phi(exit, 32, &args);
            }
            for &block in self.killed.iter().chain([&self.block]) {
                self.graph.terminate(block, Terminator::Jump(exit));
            }
            self.block = exit;
        }
        self.end_block(Terminator::Return(words.into_vec()));
    }

    /// Which convention a function has matters only if it can be called from out of sight.
    fn calling(&self, conv: CallingConv, callee: Option<FuncId>) -> Result<Calling> {
        match conv {
            CallingConv::C => Ok(Calling::Usual),
            CallingConv::Gfx if callee.is_some_and(|id| self.lowering.has_known_callers(id)) => {
                Ok(Calling::Usual)
            }
            CallingConv::Gfx => Ok(Calling::Gfx),
            _ => self.refuse(format!("the calling convention {conv:?} is not supported")),
        }
    }

    fn returns_in_memory(&self, calling: Calling, result: TypeId) -> Result<bool> {
        match self.word_count(result)? {
            words if words > calling.result_words() => Ok(true),
            ..=MOST_RESULT_WORDS => Ok(false),
            words => {
                self.refuse(format!("an `amdgpu_gfx` result of {words} words is not supported"))
            }
        }
    }

    pub fn function_symbol(&self, id: FuncId) -> Result<SymbolId> {
        let name = &self.module.function(id).name;
        self.lowering
            .function_symbol(id)
            .map_or_else(|| self.refuse(format!("`{name}` has no address")), Ok)
    }

    pub fn call(&mut self, inst: &'a Inst, callee: Callee, site: &'a CallSite) -> Result<Values> {
        let mut operands = self.frame.function.operands(inst);
        let (mut pointer_words, mut function) = (Values::new(), None);
        let symbol = match callee {
            Callee::Asm(id) => return self.assembly(inst, &self.module.asms[id.index()]),
            Callee::Function(id) => {
                let callee = function.insert(self.module.function(id));
                if let Some(name) = &callee.intrinsic {
                    return self.intrinsic(name, inst, site);
                }
                if callee.is_kernel() || callee.conv.is_shader() {
                    return self.refuse(format!(
                        "`{}` is an entry point, and cannot be called",
                        callee.name
                    ));
                }
                if self.lowering.is_inlined(id) { None } else { Some(self.function_symbol(id)?) }
            }
            Callee::Indirect => {
                let (&pointer, arguments) =
                    operands.split_last().expect("an indirect call has a callee");
                let parts = self.parts(pointer)?;
                let address =
                    self.resize(&parts, self.module.bits(self.type_of(pointer)), 64, false);
                pointer_words = self.all_words(address[0]);
                operands = arguments;
                None
            }
        };
        let mut variable = None;
        let declared = function.filter(|it| it.variadic).map(|it| it.params.len() as u32);
        if let Some(fixed) = declared.or(site.fixed_args) {
            variable = Some(self.variable_arguments(site, operands, fixed as usize)?);
            operands = &operands[..fixed as usize];
        }
        let attrs = |i: usize| {
            let (own, declared) =
                (site.arg(i), function.map(|f| f.params[i].attrs).unwrap_or_default());
            let (zeroext, signext) =
                (own.zeroext || declared.zeroext, own.signext || declared.signext);
            ParamAttrs {
                zeroext,
                signext,
                inreg: own.inreg || declared.inreg,
                byval: own.byval.or(declared.byval),
                align: own.align.or(declared.align),
                ..own
            }
        };
        if let (Callee::Function(id), None) = (callee, symbol) {
            let mut arguments = Vec::new();
            for (i, &operand) in operands.iter().enumerate() {
                arguments.push(self.inlined_argument(operand, attrs(i))?);
            }
            return self.call_to_inline(id, arguments);
        }
        let calling = match callee {
            Callee::Function(id) => self.calling(self.module.function(id).conv, Some(id))?,
            _ => self.calling(site.conv, None)?,
        };
        let mut given = Given::new(Passing::of_call(calling, &self.lowering.target));
        let (mut result_words, mut result_place) = (self.word_count(inst.ty)?, None);
        if self.returns_in_memory(calling, inst.ty)? {
            let address = self.frame_slot(self.module.layout(inst.ty).size, 4)?;
            (result_words, result_place) = (0, Some(self.plain_place(address, Space::Private, 4)));
            self.give_words(&mut given, &[address], false);
        }
        for (i, &operand) in operands.iter().enumerate() {
            let (parts, ty) = (self.parts(operand)?, self.type_of(operand));
            if let Some((size, align)) = self.by_value(attrs(i)) {
                let from = self.plain_place(parts[0], self.space_of(ty)?, align);
                let to = self.outgoing(&mut given.top, given.passing.bytes(size, align));
                self.check_stack_arguments(&given.passing)?;
                self.copy(to, from, size);
            } else {
                let words = self.pack_words(ty, attrs(i), &parts)?;
                self.give_words(&mut given, &words, attrs(i).inreg);
            }
        }
        let pointer = variable.map(|pointer| self.all_words(pointer));
        self.give_words(&mut given, &pointer.unwrap_or_default(), false);
        self.check_stack_arguments(&given.passing)?;
        self.graph.info.outgoing_bytes =
            self.graph.info.outgoing_bytes.max(given.passing.stack_bytes as u32);
        let Given { mut scalars, vectors: words, .. } = given;
        let described = egisel_mir::Call { callee: symbol, scalars: scalars.len() as u8, calling };
        scalars.extend(pointer_words);
        let results = self.with_uniform(&scalars, result_words, |t, scalars| {
            let (inreg, pointer) = scalars.split_at(described.scalars.into());
            let mut args: Values =
                symbol.is_none().then(|| t.graph.join_words(pointer)).into_iter().collect();
            args.extend_from_slice(inreg);
            let uniform = 0..args.len();
            args.extend(words);
            let call = t.graph.push(Op::Call(described), 0, &args);
            t.append(call);
            t.demand_uniform(call, uniform);
            let result = |i| {
                let word = t.graph.push(Op::CallResult(i), 32, &[call]);
                t.append(word)
            };
            (0..result_words as u32).map(result).collect()
        });
        match result_place {
            Some(place) => self.load_value(place, inst.ty),
            None => self.unpack_words(inst.ty, &results),
        }
    }

    fn give_words(&mut self, given: &mut Given, words: &[Value], inreg: bool) {
        for &word in words {
            match given.passing.word(inreg) {
                Passed::Scalar(_) => given.scalars.push(word),
                Passed::Vector(_) => given.vectors.push(word),
                Passed::Stack(offset) => {
                    let mut place = self.outgoing(&mut given.top, offset);
                    place.access.bytes = 4;
                    let store = self.graph.push_store(place.access, place.address, word);
                    self.append(store);
                }
            }
        }
    }

    /// An argument, or the address of a copy of what it points to if it is `byval`.
    fn inlined_argument(&mut self, operand: ir::Value, attrs: ParamAttrs) -> Result<Values> {
        let (parts, pointer) = (self.parts(operand)?, self.type_of(operand));
        let Some((size, align)) = self.by_value(attrs) else { return Ok(parts) };
        let space = self.space_of(pointer)?;
        let copy = self.slot(pointer, size, align)?;
        let (to, from) =
            (self.plain_place(copy, space, align), self.plain_place(parts[0], space, align));
        self.copy(to, from, size);
        Ok(smallvec![copy])
    }
}
