//! The `llvm.amdgcn` intrinsics. Most are passed on by name, for the rules to know or refuse.

use egisel_isa::abi::LINKED_LDS_SIZE;
use egisel_llvm_ir::{self as ir, Inst, Result};
use egisel_mir::Special;
use egisel_mir::info::Input;
use smallvec::smallvec;

use super::Translator;
use crate::intrinsics::{self, Trait};
use crate::module::usage::{input_read_by, patch_name};
use crate::ssa::{Flags, Op, Pure, Value, Values};

/// Whether some instruction takes so many words as one operand.
pub fn is_tuple(words: usize) -> bool {
    matches!(words, 1..=4 | 6 | 8 | 16 | 32)
}

impl Translator<'_, '_> {
    /// Any value as one operand: a vector is packed into words, and several words into a tuple.
    fn operand(&mut self, name: &str, value: ir::Value) -> Result<Value> {
        let (parts, (scalar, len)) = (self.parts(value)?, self.lanes(self.type_of(value)));
        let words = match parts[..] {
            [part] if len == 1 => return Ok(part),
            _ if scalar.bits == 0 => Values::new(),
            _ => self.words_of(scalar, &parts),
        };
        if is_tuple(words.len()) { Ok(self.graph.join_words(&words)) } else { self.unknown(name) }
    }

    fn scheduling_barrier(
        &mut self,
        kind: &str,
        name: &str,
        operands: &[ir::Value],
    ) -> Result<Values> {
        let number = |index: usize| self.immediate(name, operands[index]).map(|it| it as u16);
        let special = match (kind, operands.len()) {
            ("barrier", 1) => Special::Barrier { passing: number(0)? },
            ("group.barrier", 3) => {
                Special::Group { kinds: number(0)?, size: number(1)?, pipeline: number(2)? }
            }
            _ => return self.unknown(name),
        };
        self.special(special, 0, &[], true);
        Ok(Values::new())
    }

    pub fn amdgcn(&mut self, short: &str, inst: &Inst, flags: Flags) -> Result<Values> {
        let (name, operands) = (&["amdgcn.", short].concat(), self.frame.function.operands(inst));
        let (to, len) = self.lanes(inst.ty);
        if let Some(input) = input_read_by(short) {
            let value = match (input, operands) {
                (Input::SharedAperture | Input::PrivateAperture, &[pointer])
                    if self.module.bits(self.type_of(pointer)) == 64 =>
                {
                    let (pointer, aperture) =
                        (self.operand(name, pointer)?, self.graph.leaf(Op::Input(input), 32));
                    let high = self.graph.high(pointer);
                    self.graph.binary(Pure::Eq, high, aperture)
                }
                (Input::SharedAperture | Input::PrivateAperture, _) => return self.unknown(name),
                _ => self.input(input),
            };
            return self.checked(name, inst, smallvec![value]);
        }
        if short == "groupstaticsize"
            && let Some(symbol) = self.lowering.patch_symbol(LINKED_LDS_SIZE)
        {
            let size = self.graph.leaf(Op::Symbol(symbol), 64);
            let value = self.graph.low(size);
            return self.checked(name, inst, smallvec![value]);
        }
        let number = match short {
            "wavefrontsize" => Some(self.lowering.target.wave_size),
            "groupstaticsize" => Some(self.lowering.lds_bytes(self.root)),
            _ => None,
        };
        if let Some(number) = number {
            let value = self.graph.int(32, number.into());
            return self.checked(name, inst, smallvec![value]);
        }
        match short.split_once('.') {
            Some(("wave", "id"))
                if self.lowering.target.has(egisel_isa::Feature::ArchitectedSgprs) =>
            {
                let id = self.graph.leaf(Op::Input(Input::WaveId), 32);
                return self.checked(name, inst, smallvec![id]);
            }
            Some(("ds", rest)) if let Some(parts) = self.shared_counter(rest, inst)? => {
                return self.checked(name, inst, parts);
            }
            Some(("sched", rest)) => return self.scheduling_barrier(rest, name, operands),
            Some(("image", _)) => return self.image(short, inst),
            Some(("raw" | "struct", _)) if short.ends_with(".lds") => {
                return self.buffer_load_to_lds(short, inst);
            }
            Some(
                ("global", "load.lds" | "load.async.lds") | ("load", "to.lds" | "async.to.lds"),
            ) => {
                return self.global_load_to_lds(short, inst);
            }
            Some(("raw" | "struct", _)) => return self.buffer(short, inst),
            Some(("s", "buffer.load")) => return self.scalar_buffer_load(short, inst),
            Some(("implicit", "buffer.ptr")) => {
                let pointer = self.implicit_buffer()?;
                return self.checked(name, inst, smallvec![pointer]);
            }
            Some(("init", "exec" | "exec.from.input")) => {
                self.initialise_exec(short, operands)?;
                return self.checked(name, inst, Values::new());
            }
            Some(("reloc", "constant")) => {
                let symbol = patch_name(self.module, operands)
                    .and_then(|name| self.lowering.patch_symbol(name));
                let Some(symbol) = symbol else { return self.unknown(name) };
                let address = self.graph.leaf(Op::Symbol(symbol), 64);
                let value = self.graph.low(address);
                return self.checked(name, inst, smallvec![value]);
            }
            Some(("div", "scale")) if operands.len() == 3 => {
                let [above, below] =
                    [self.operand(name, operands[0])?, self.operand(name, operands[1])?];
                let scaled = if self.immediate(short, operands[2])? != 0 { above } else { below };
                let (args, bits) = ([scaled, below, above], self.graph[scaled].bits);
                let value = self.graph.intrinsic(name, bits, Flags::NONE, &args);
                let flag = self.graph.intrinsic("amdgcn.div.scale.flag", 1, Flags::NONE, &args);
                return self.checked(name, inst, smallvec![value, flag]);
            }
            Some(("addrspacecast", "nonnull")) => {
                return self.operation(
                    ir::Op::Cast(ir::CastOp::AddrSpaceCast),
                    inst.ty,
                    flags,
                    operands,
                );
            }
            None if short == "dead" => return self.filled(inst.ty, Op::Undef),
            Some(("mul", kind @ ("u24" | "i24"))) if to.bits == 64 => {
                let args = [self.operand(name, operands[0])?, self.operand(name, operands[1])?];
                let words = ["mul", "mulhi"].map(|half| {
                    self.graph.intrinsic(&format!("amdgcn.{half}.{kind}"), 32, flags, &args)
                });
                return Ok(smallvec![self.graph.join_words(&words)]);
            }
            Some(("make", "buffer.rsrc")) => return self.make_descriptor(short, inst),
            _ => {}
        }
        if let Some(call) = ir::MatrixIntrinsic::read(short) {
            return self.matrix_product(short, &call, inst);
        }
        if let Some(result) = self.wave_intrinsic(short, inst)? {
            return Ok(result);
        }
        if to.bits == 0 && inst.ty != ir::TypeId::VOID {
            return self.unknown(name);
        }
        let mut args: Values =
            operands.iter().map(|&operand| self.operand(name, operand)).collect::<Result<_>>()?;
        // A conversion takes a lone half in a word.
        if intrinsics::is_conversion(&self.graph.rules, name) {
            for arg in args.iter_mut() {
                if self.graph[*arg].bits == 16 {
                    *arg = self.graph.convert(Pure::ZExt, 32, *arg);
                }
            }
        }
        // An operator has room for four arguments, so the last two of five go as one.
        if let [_, _, _, fourth, fifth] = args[..]
            && self.graph[fourth].bits == 32
            && self.graph[fifth].bits <= 32
        {
            let fifth = self.resize(&[fifth], self.graph[fifth].bits.into(), 32, false)[0];
            args.truncate(3);
            args.push(self.two_operands(fourth, fifth));
        }
        // The IR promises that a mask is uniform, though the compiler may not see it. That holds
        // only here, so the operation must not float out of a loop that lanes leave one by one.
        let takes_mask = matches!(short, "s.quadmask" | "s.wqm" | "s.bitreplicate");
        if takes_mask && self.graph[args[0]].bits >= 32 {
            let words = self.all_words(args[0]);
            let words: Values = words.iter().map(|&word| self.first_lane(word)).collect();
            args[0] = self.graph.join_words(&words);
        }
        let is_single = len == 1 && to.parts() == 1;
        let words = (to.bits as usize * len).div_ceil(32);
        if words > 0 && !is_tuple(words) {
            return self.unknown(name);
        }
        let bits = if is_single && words > 0 { to.width() } else { 32 * words as u16 };
        let result = if intrinsics::is_pure(&self.graph.rules, name)
            && matches!(args.len(), 1..=4)
            && bits > 0
            && !takes_mask
        {
            self.graph.intrinsic(name, bits, flags, &args)
        } else {
            let is_inert = takes_mask
                || Trait::Convergent.holds_of(name)
                || intrinsics::is_conversion(&self.graph.rules, name);
            let has_effect = bits == 0 || !is_inert;
            let value = self.pinned(name, bits, &args, has_effect);
            self.graph[value].uniform =
                takes_mask || intrinsics::is_uniform(&self.graph.rules, name);
            value
        };
        Ok(match words {
            0 => Values::new(),
            _ if is_single => smallvec![result],
            _ => {
                let words = self.all_words(result);
                self.result_in(words, inst.ty)
            }
        })
    }
}
