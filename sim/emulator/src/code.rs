//! Decoded instructions and their compiled meanings, kept for the length of a launch.

use std::rc::Rc;

use egisel_isa::meaning::{Input, Output, meaning};
use egisel_isa::{Inst, Modifiers, Opcode};
use egisel_rule_lang::expr::Program;
use rustc_hash::FxHashMap;

use crate::memory::IMAGE_ADDRESS;
use crate::{CodeObject, Fault};

/// A program beside what each of its outputs is.
#[derive(Default)]
pub(crate) struct Stage {
    pub program: Program,
    pub outputs: Vec<Output>,
}

/// A meaning for one float mode.
#[derive(Default)]
pub(crate) struct Compiled {
    pub inputs: Vec<(Input, u8)>,
    /// The addresses of a memory instruction.
    pub addresses: Stage,
    /// Everything else.
    pub values: Stage,
}

pub(crate) struct Decoded {
    pub inst: Inst,
    pub size: u32,
    /// The mode that `compiled` is for.
    mode: Option<u32>,
    /// Only a pair of instructions has a second.
    pub compiled: [Option<Rc<Compiled>>; 2],
}

pub(crate) struct Code<'a> {
    object: &'a CodeObject,
    /// For each dword of the image, one more than its place in `decoded`.
    places: Vec<u32>,
    decoded: Vec<Decoded>,
    meanings: FxHashMap<(Opcode, Modifiers, u32), Option<Rc<Compiled>>>,
}

impl<'a> Code<'a> {
    pub fn new(object: &'a CodeObject) -> Code<'a> {
        let end = object.code.iter().map(|range| range.end).max().unwrap_or(0);
        Code {
            object,
            places: vec![0; end / 4],
            decoded: Vec::new(),
            meanings: FxHashMap::default(),
        }
    }

    pub fn fetch(&mut self, pc: u64, mode: u32) -> Result<&Decoded, Fault> {
        let offset = pc.wrapping_sub(IMAGE_ADDRESS) as usize;
        let place = self.places.get_mut(offset / 4).filter(|_| offset.is_multiple_of(4));
        let place = place.ok_or(Fault::BadJump { address: pc })?;
        if *place == 0 {
            let range = self.object.code.iter().find(|range| range.contains(&offset));
            let end = range.ok_or(Fault::BadJump { address: pc })?.end;
            let (inst, size) = Inst::decode(self.object.target(), &self.object.image[offset..end])
                .map_err(Fault::Decode)?;
            self.decoded.push(Decoded { inst, size, mode: None, compiled: [None, None] });
            *place = self.decoded.len() as u32;
        }
        let decoded = &mut self.decoded[*place as usize - 1];
        if decoded.mode != Some(mode) {
            let mut compiled = |Inst { opcode, modifiers, .. }| {
                // Offsets are inputs of a meaning, so instructions that differ only in them share one.
                let key =
                    (opcode, Modifiers { offset: 0, offset0: 0, offset1: 0, ..modifiers }, mode);
                self.meanings
                    .entry(key)
                    .or_insert_with(|| compile(self.object, opcode, &modifiers, mode))
                    .clone()
            };
            decoded.compiled = match decoded.inst.halves() {
                Some(halves) => halves.map(compiled),
                None => [compiled(decoded.inst), None],
            };
            decoded.mode = Some(mode);
        }
        Ok(decoded)
    }
}

fn compile(
    object: &CodeObject,
    opcode: Opcode,
    modifiers: &Modifiers,
    mode: u32,
) -> Option<Rc<Compiled>> {
    let meaning = meaning(opcode, modifiers)?;
    let is_address =
        |output: &&Output| matches!(output, Output::Address | Output::Address1 | Output::Index);
    let (addresses, values) = meaning.outputs.iter().partition(is_address);
    let stage = |outputs: Vec<Output>| Stage {
        program: meaning.specialised(&outputs, object.target(), mode),
        outputs,
    };
    Some(Rc::new(Compiled {
        addresses: stage(addresses),
        values: stage(values),
        inputs: meaning.inputs,
    }))
}
