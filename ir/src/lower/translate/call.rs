//! Calls, and a function's own entry and return.
//!
//! Values cross a call as 32-bit words, laid out as llc does: each scalar has its own words, but
//! the 16-bit elements of a vector go in pairs.

use super::Translator;
use super::value::Scalar;
use crate::flat::{Pure, Terminator, Value};
use crate::lower::graph::{Op, Values};
use crate::{self as ir, CallSite, Callee, CallingConv, FuncId, Inst, ParamAttrs, Result, TypeId};
use egisel_gcn::abi::{Convention, FunctionInfo, Input, Space, SymbolId};
use smallvec::smallvec;

/// A larger result is returned through a pointer, which comes before the arguments.
const MOST_RESULT_WORDS: usize = 32;

impl<'a> Translator<'a> {
    /// The runs of scalars in a type that each start a new word.
    fn word_groups(&self, ty: TypeId) -> Result<Vec<(Scalar, usize)>> {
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
    pub fn entry(&mut self, info: &mut FunctionInfo) -> Result<()> {
        let function = self.module.function(self.root);
        self.graph.last_id = self.plan.last_ids(self.root);
        if let Convention::Kernel(kernel) = &info.convention {
            let arguments = self.kernel_arguments(kernel)?;
            self.body(function, arguments)?;
            self.end_block(Terminator::Return(Vec::new()));
            return Ok(());
        }
        if !matches!(function.conv, CallingConv::C) {
            return self
                .refuse(format!("the calling convention of `{}` is not supported", function.name));
        }
        if function.variadic {
            return self.refuse("functions with variable arguments are not supported");
        }
        let mut parameters = 0;
        let mut next_word = |t: &mut Self| {
            parameters += 1;
            t.graph.leaf(Op::Input(Input::Parameter(parameters - 1)), 32)
        };
        let result_pointer =
            (self.word_count(function.result)? > MOST_RESULT_WORDS).then(|| next_word(self));
        let mut arguments = Vec::new();
        for param in &function.params {
            let words: Values = (0..self.word_count(param.ty)?).map(|_| next_word(self)).collect();
            arguments.push(self.unpack_words(param.ty, &words)?);
        }
        let result = self.body(function, arguments)?;
        let words = match result_pointer {
            Some(address) => {
                let place = self.plain_place(address, Space::Private, 4);
                self.store_value(place, function.result, &result).map(|()| Values::new())?
            }
            None => self.pack_words(function.result, function.result_attrs, &result)?,
        };
        info.convention = Convention::Callable { parameters, results: words.len() as u32 };
        self.end_block(Terminator::Return(words.into_vec()));
        Ok(())
    }

    pub fn function_symbol(&self, id: FuncId) -> Result<SymbolId> {
        let name = &self.module.function(id).name;
        self.plan
            .function_symbol(id)
            .map_or_else(|| self.refuse(format!("`{name}` has no address")), Ok)
    }

    pub fn call(&mut self, inst: &'a Inst, callee: Callee, site: &'a CallSite) -> Result<Values> {
        let mut operands = self.frame.function.operands(inst);
        let (mut words, mut function) = (Values::new(), None);
        let symbol = match callee {
            Callee::Asm(_) => return self.refuse("inline assembly is not supported"),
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
                if self.plan.is_inlined(id) { None } else { Some(self.function_symbol(id)?) }
            }
            Callee::Indirect => {
                let (&pointer, arguments) =
                    operands.split_last().expect("an indirect call has a callee");
                let parts = self.parts(pointer)?;
                words = self.resize(&parts, self.module.bits(self.type_of(pointer)), 64, false);
                operands = arguments;
                None
            }
        };
        if site.fixed_args.is_some() {
            return self.refuse("calls with variable arguments are not supported");
        }
        let attrs = |i: usize| {
            let (own, declared) =
                (site.arg(i), function.map(|f| f.params[i].attrs).unwrap_or_default());
            let (zeroext, signext) =
                (own.zeroext || declared.zeroext, own.signext || declared.signext);
            ParamAttrs {
                zeroext,
                signext,
                byval: own.byval.or(declared.byval),
                align: own.align.or(declared.align),
                ..own
            }
        };
        let mut arguments = Vec::new();
        for (i, &operand) in operands.iter().enumerate() {
            arguments.push(self.argument(operand, attrs(i))?);
        }
        if let (Some(function), None) = (function, symbol) {
            return self.body(function, arguments);
        }
        let (result_words, mut result_place) = (self.word_count(inst.ty)?, None);
        if result_words > MOST_RESULT_WORDS {
            let address = self.frame_slot(self.module.layout(inst.ty).size, 4)?;
            result_place = Some(self.plain_place(address, Space::Private, 4));
            words.push(address);
        }
        for (i, parts) in arguments.iter().enumerate() {
            words.extend(self.pack_words(self.type_of(operands[i]), attrs(i), parts)?);
        }
        if let Some(place) = result_place {
            self.emit_call(symbol, &mut words, 0);
            return self.load_value(place, inst.ty);
        }
        let results = self.emit_call(symbol, &mut words, result_words);
        self.unpack_words(inst.ty, &results)
    }

    /// An argument, or the address of a copy of what it points to if it is `byval`.
    fn argument(&mut self, operand: ir::Value, attrs: ParamAttrs) -> Result<Values> {
        let (parts, pointer) = (self.parts(operand)?, self.type_of(operand));
        let Some(ty) = attrs.byval else { return Ok(parts) };
        let (layout, space) = (self.module.layout(ty), self.space_of(pointer)?);
        let align = attrs.align.unwrap_or(layout.align as u32);
        let copy = self.slot(pointer, layout.size, align)?;
        let (to, from) =
            (self.plain_place(copy, space, align), self.plain_place(parts[0], space, align));
        self.copy(to, from, layout.size);
        Ok(smallvec![copy])
    }

    fn emit_call(
        &mut self,
        symbol: Option<SymbolId>,
        words: &mut [Value],
        results: usize,
    ) -> Values {
        let call = |t: &mut Self, words: &[Value]| -> Values {
            let call = t.graph.push(Op::Call(symbol), 0, words);
            t.append(call);
            let result = |i| {
                let word = t.graph.push(Op::CallResult(i), 32, &[call]);
                t.append(word)
            };
            (0..results as u32).map(result).collect()
        };
        if symbol.is_some() {
            return call(self, words);
        }
        // Lanes may have different callees. Each round serves those that share the first lane's.
        let undefined = Values::from_elem(self.graph.leaf(Op::Undef, 32), results);
        self.repeat(&undefined, |t, _| {
            let halves = [0, 1].map(|i| {
                let half = t.graph.word(words[0], i);
                t.pinned("amdgcn.readfirstlane", 32, &[half], false)
            });
            let callee = t.graph.join_words(&halves);
            let served = t.graph.binary(Pure::Eq, words[0], callee);
            words[0] = callee;
            let (before, mut results) = (t.block, Values::new());
            t.only_if(served, |t| results = call(t, words));
            debug_assert_eq!(t.graph[t.block].predecessors[0], before);
            let merged = results
                .iter()
                .zip(&undefined)
                .map(|(&word, &undef)| t.graph.new_phi(t.block, 32, &[undef, word]));
            (merged.collect(), t.graph.not(served))
        })
    }
}
