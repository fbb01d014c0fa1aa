//! What only a shader has: its stage, its first lanes, and where the driver puts its arguments.

use egisel_isa::abi::{PIXEL_INPUTS, System};
use egisel_llvm_ir::{self as ir, CallingConv, Result, TypeId};
use egisel_mir::info::{InitialExec, Input, Shader, Stage};

use super::Translator;
use super::passing::Passing;
use crate::module::attributes::number;
use crate::ssa::{Op, Value, Values};

/// Mesa puts a pointer to its rings in the first SGPRs.
const IMPLICIT_BUFFER_WORDS: u32 = 2;

pub fn stage_of(conv: CallingConv) -> Option<Stage> {
    Some(match conv {
        CallingConv::Ps => Stage::Pixel,
        CallingConv::Cs => Stage::Compute,
        CallingConv::Vs => Stage::Vertex,
        CallingConv::Gs => Stage::Geometry,
        CallingConv::Hs => Stage::Hull,
        CallingConv::Es => Stage::Export,
        CallingConv::Ls => Stage::Local,
        _ => return None,
    })
}

impl Translator<'_, '_> {
    pub fn is_shader(&self) -> bool {
        self.module.function(self.root).conv.is_shader()
    }

    pub fn shader_passing(&self) -> Passing {
        Passing::of_shader(if self.lowering.system == System::Mesa {
            IMPLICIT_BUFFER_WORDS
        } else {
            0
        })
    }

    pub fn implicit_buffer(&mut self) -> Result<Value> {
        if !self.is_shader() || self.lowering.system != System::Mesa {
            return self.refuse("only a shader for `mesa3d` has `llvm.amdgcn.implicit.buffer.ptr`");
        }
        let words = [0, 1].map(|sgpr| self.graph.leaf(Op::Input(Input::ScalarParameter(sgpr)), 32));
        Ok(self.graph.join_words(&words))
    }

    /// `llvm.amdgcn.init.exec` and its `from.input`. Either takes effect as the shader starts.
    pub fn initialise_exec(&mut self, name: &str, operands: &[ir::Value]) -> Result<()> {
        let is_first = !self.is_inlining && self.frame.source == ir::BlockId::ENTRY;
        if !self.is_shader() || !is_first || self.initial_exec.is_some() {
            return self
                .refuse(format!("`llvm.amdgcn.{name}` may stand once, in a shader's first block"));
        }
        self.initial_exec = Some(match *operands {
            [mask] => InitialExec::Mask(self.immediate(name, mask)?),
            [counts, shift] => {
                let word = self.operand_words(counts)?[0];
                let Op::Input(Input::ScalarParameter(sgpr)) = self.graph[word].op else {
                    return self
                        .refuse(format!("`llvm.amdgcn.{name}` must read an `inreg` parameter"));
                };
                InitialExec::Count {
                    sgpr: sgpr as u16,
                    shift: self.immediate(name, shift)? as u8 & 31,
                }
            }
            _ => return self.unknown(&format!("amdgcn.{name}")),
        });
        Ok(())
    }

    /// Describes the root, and puts the words that it returns in the order of their registers.
    pub fn describe_shader(
        &self,
        stage: Stage,
        passing: &Passing,
        results: &mut Values,
    ) -> Result<Shader> {
        let function = self.module.function(self.root);
        let mut pixel_input_words = [0; PIXEL_INPUTS];
        let mut sizes = pixel_input_words.iter_mut();
        for param in
            function.params.iter().filter(|param| stage == Stage::Pixel && !param.attrs.inreg)
        {
            for ((member, _), size) in self.members(param.ty)?.into_iter().zip(&mut sizes) {
                *size = self.word_count(member)?.min(255) as u8;
            }
        }
        let says =
            |name, otherwise| Ok(number(function, name)?.map_or(otherwise, |value| value != 0));
        Ok(Shader {
            stage,
            system: self.lowering.system,
            scalar_parameters: passing.scalars,
            parameters: passing.parameters(),
            scalar_results: self.integers_first(function.result, results)?,
            pixel_input_words,
            reserved_pixel_inputs: number(function, "InitialPSInputAddr")?.unwrap_or(0),
            initial_exec: self.initial_exec,
            table_high: number(function, "amdgpu-git-ptr-high")?.filter(|&high| high != u32::MAX),
            exports: says("amdgpu-color-export", true)? || says("amdgpu-depth-export", false)?,
            exports_only_depth: !says("amdgpu-color-export", true)?,
            returns_whole_quads: function.attrs.has("amdgpu-ps-wqm-outputs"),
        })
    }

    /// A shader returns integers in scalar registers. Puts their words first, and counts them.
    fn integers_first(&self, ty: TypeId, words: &mut Values) -> Result<u32> {
        let sizes = self
            .word_groups(ty)?
            .into_iter()
            .map(|(scalar, len)| (scalar, (scalar.bits as usize * len).div_ceil(32)));
        let is_float =
            sizes.flat_map(|(scalar, size)| std::iter::repeat_n(scalar.float.is_some(), size));
        let mut tagged: Vec<(bool, Value)> = is_float.zip(words.iter().copied()).collect();
        tagged.sort_by_key(|word| word.0);
        *words = tagged.iter().map(|word| word.1).collect();
        Ok(tagged.partition_point(|word| !word.0) as u32)
    }
}
