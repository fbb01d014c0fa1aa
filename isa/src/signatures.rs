//! The instruction table as the rule compiler sees it.

use crate::abi::{Denormals, FloatMode};
use crate::{Feature, Field, Kind, Opcode, OperandDef, Property, Target};
use egisel_rule_lang::expr::Machine;
use egisel_rule_lang::{self as lang, InstructionSet, Port, PortKind, Signature};

/// Every instruction, feature and property that a rule may name, numbered as in this crate.
pub fn instruction_set() -> InstructionSet {
    InstructionSet {
        instructions: Opcode::all().map(signature).collect(),
        features: Feature::ALL.iter().map(|feature| feature.name().to_owned()).collect(),
        parameters: Property::ALL.iter().map(|property| property.name().to_owned()).collect(),
    }
}

fn signature(opcode: Opcode) -> Signature {
    // A rule may rely on the whole register of a 16-bit result; the verifier checks its high half.
    let result = |def| match port(def) {
        port if port.bits > 1 => Port { bits: port.bits.next_multiple_of(32), ..port },
        port => port,
    };
    Signature {
        mnemonic: opcode.name().to_owned(),
        opcode: opcode.index() as u16,
        operands: opcode.def().sources.iter().map(port).collect(),
        results: opcode.def().results.iter().map(result).collect(),
        fields: Field::ALL.iter().filter_map(|&field| widest(field, opcode)).collect(),
    }
}

fn port(def: &OperandDef) -> Port {
    let kind = match def.kind {
        Kind::Scc => PortKind::Scc,
        _ if def.bits == 1 => PortKind::LaneMask,
        Kind::Vgpr | Kind::Any => PortKind::Vector,
        Kind::Literal => PortKind::Immediate,
        _ => PortKind::Scalar,
    };
    Port { name: def.name().to_owned(), kind, bits: def.bits, optional: def.optional }
}

fn widest(field: Field, opcode: Opcode) -> Option<lang::Field> {
    let ranges = Target::all().iter().filter_map(|target| field.range(opcode, target));
    let range = ranges.reduce(|a, b| *a.start().min(b.start())..=*a.end().max(b.end()))?;
    Some(lang::Field { name: field.name().to_owned(), number: field as u32, range })
}

/// What `feature`, `target` and `mode` read in the rules for one function.
#[derive(Clone, Debug)]
pub struct Environment {
    features: u128,
    parameters: [u64; Property::ALL.len()],
    mode: u32,
}

impl Environment {
    pub fn new(target: &Target, mode: FloatMode) -> Self {
        let bits = |on: bool, bits: u32| if on { bits } else { 0 };
        Self {
            features: target.features.iter().map(|feature| 1 << feature as u32).sum(),
            parameters: std::array::from_fn(|index| target.property(Property::ALL[index]) as u64),
            mode: mode.f32.field() << 4
                | mode.f16_f64.field() << 6
                | bits(mode.f32 == Denormals::Dynamic, 1 << 10)
                | bits(mode.f16_f64 == Denormals::Dynamic, 1 << 11)
                | bits(mode.dx10_clamp, 1 << 8)
                | bits(mode.ieee, 1 << 9),
        }
    }

    pub fn machine(&self) -> Machine<'_> {
        Machine { features: self.features, parameters: &self.parameters, mode: self.mode }
    }
}
