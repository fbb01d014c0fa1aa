//! What an instruction computes, as an expression over its registers with its modifiers applied.
//!
//! An entry's `means` clause is written for plain operands of their own types. Here it is wrapped
//! in the selections, sign changes, flushes and clamps that turn registers into those operands and
//! the result into a register. DPP moves `src0` between lanes first, which no expression shows.

use crate::modifiers::source_bit;
use crate::{Access, Def, Feature, Field, Flags, Format, Kind, Modifiers, Number, Opcode};
use crate::{OperandDef, Property, Select, Slot, Target, Unit};
use egisel_rule_lang::expr::{Builder, Graph, Library, Machine, Prim, Program};
use egisel_rule_lang::sexp::{self, Sexp};
use std::fmt::Write;
use std::sync::LazyLock;

/// Something that a meaning reads, for one lane.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Input {
    /// `Def::sources[index]`, from its `dword`th register on: 32 or 64 bits, or one for SCC and
    /// for this lane's bit of a mask. A 16-bit source is read as its whole register.
    Source {
        index: u8,
        dword: u8,
    },
    /// What the first result's register held, where part of it is kept.
    Previous,
    Exec,
    /// The address of the next instruction.
    Pc,
    Lane,
    /// A modifier that is left open: `offset` (64 bits), `offset0`, `offset1` (32), `simm16` (16) or `bitop3` (8).
    Field(Field),
    /// What memory holds at [`Output::Address`].
    Memory,
    /// The attribute's `p10`, `p20` or `p0`, in that order.
    Parameter(u8),
}

/// Something that a meaning gives, for one lane.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Output {
    /// `Def::results[index]`: whole registers, or one bit. A load or atomic that lacks this gives
    /// the bytes that it read, end to end.
    Result(u8),
    Exec,
    /// Where control goes.
    Pc,
    /// Whether the branch is taken.
    Taken,
    /// 32 bits for LDS and otherwise 64. For a buffer, the offset within a record.
    Address,
    /// The address of `data1`, or of the second half of the result.
    Address1,
    /// The record of a buffer.
    Index,
    /// What is written at the address. A store that lacks this writes the low bytes of its data.
    Stored,
}

/// See [`meaning`].
#[derive(Clone, Debug)]
pub struct Meaning {
    pub program: Program,
    /// What each of the program's inputs is, and its width. Some may go unread.
    pub inputs: Vec<(Input, u8)>,
    /// What each of the program's outputs is.
    pub outputs: Vec<Output>,
}

static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let mut library = Library {
        features: Feature::ALL.iter().map(|feature| feature.name().into()).collect(),
        parameters: Property::ALL.iter().map(|property| property.name().into()).collect(),
        ..Library::default()
    };
    for form in read(include_str!(concat!(env!("OUT_DIR"), "/defines.def"))) {
        library.define(&form).expect("the tests compile every definition");
    }
    library
});

fn read(text: &str) -> Vec<Sexp> {
    sexp::read(text, 0).0
}

/// What an opcode computes under these modifiers. `None` for those whose work is on the state of
/// the wave, on other lanes or on an image. Features are numbered as [`Feature::ALL`] is.
pub fn meaning(opcode: Opcode, modifiers: &Modifiers) -> Option<Meaning> {
    let def = opcode.def();
    if def.meaning.is_empty() {
        return None;
    }
    let mut builder = Builder::new(&LIBRARY);
    let inputs = declare_inputs(def, &mut builder);
    let mut text = format!("((clamp {}) (high {})", modifiers.clamp, modifiers.is(Field::High));
    if def.has(Flags::SIGNS_IN_NEG) {
        write!(text, "(signed0 {}) (signed1 {})", modifiers.neg & 1 != 0, modifiers.neg & 2 != 0)
            .unwrap();
    }
    for source in def.sources.iter().filter(|source| def.unit() == Unit::Valu || source.is_float())
    {
        write!(text, "({} {})", source.name(), source_value(def, source, modifiers)).unwrap();
    }
    builder.bindings(&read(&(text + ")"))[0]);

    let mut named = Vec::new();
    for binding in read(def.meaning) {
        let Some((name, [value])) = binding.form() else { panic!("{opcode}: malformed {binding}") };
        let output = output_named(def, name);
        let node = builder.compile(value, output.and_then(|(_, width)| width));
        builder.bind(name, egisel_rule_lang::expr::Value::Node(node));
        named.extend(output.map(|(output, _)| (output, node)));
    }
    if let Some(result) = def
        .results
        .first()
        .filter(|r| r.is_float() || (r.kind == Kind::Vgpr && def.unit() == Unit::Valu))
    {
        let register = builder.compile(&read(&result_register(def, result, modifiers))[0], None);
        named.iter_mut().filter(|n| n.0 == Output::Result(0)).for_each(|n| n.1 = register);
    }
    let (outputs, nodes): (Vec<_>, Vec<_>) = named.into_iter().unzip();
    let program =
        builder.finish(&nodes).unwrap_or_else(|errors| panic!("{opcode}: {}", errors[0].message));
    Some(Meaning { program, inputs, outputs })
}

fn declare_inputs(def: &Def, builder: &mut Builder) -> Vec<(Input, u8)> {
    let mut inputs = Vec::new();
    let mut declare = |name: &str, input: Input, width: u8| {
        builder.input(name, width);
        inputs.push((input, width));
    };
    let bytes = def.memory.map_or(0, |memory| memory.bytes);
    let atomic = def.memory.is_some_and(|memory| memory.access == Access::Atomic);
    for (index, source) in (0..).zip(def.sources) {
        let whole = Input::Source { index, dword: 0 };
        match source.bits {
            bits if atomic && source.slot == Slot::Data && bits == 16 * u16::from(bytes) => {
                declare("data", whole, 8 * bytes);
                declare("expected", Input::Source { index, dword: bytes / 4 }, 8 * bytes);
            }
            16 => declare(source.name(), whole, 32),
            bits @ (1 | 32 | 64) => declare(source.name(), whole, bits as u8),
            _ => {}
        }
    }
    match def.unit() {
        Unit::Salu | Unit::Control => {
            declare("exec", Input::Exec, 64);
            declare("pc", Input::Pc, 64);
        }
        _ if def.format == Format::Ldsdir => declare("lane", Input::Lane, 32),
        Unit::Valu => {
            declare("previous", Input::Previous, 32);
            declare("lane", Input::Lane, 32);
        }
        _ if def.has(Flags::PAIR) => {
            declare("offset0", Input::Field(Field::Offset0), 32);
            declare("offset1", Input::Field(Field::Offset1), 32);
        }
        _ => declare("offset", Input::Field(Field::Offset), 64),
    }
    if def.has(Flags::SIMM16) {
        declare("simm16", Input::Field(Field::Simm16), 16);
    }
    if def.has(Flags::TRUTH_TABLE) {
        declare("table", Input::Field(Field::Bitop3), 8);
    }
    if def.has(Flags::INTERPOLATES) {
        (0..)
            .zip(["p10", "p20", "p0"])
            .for_each(|(i, name)| declare(name, Input::Parameter(i), 32));
    }
    if (1..=8).contains(&bytes) {
        declare("mem", Input::Memory, 8 * bytes);
    }
    inputs
}

/// The output that a binding of this name gives, and its width if that is fixed.
fn output_named(def: &Def, name: &str) -> Option<(Output, Option<u8>)> {
    Some(match name {
        "exec" => (Output::Exec, Some(64)),
        "pc" => (Output::Pc, Some(64)),
        "taken" => (Output::Taken, Some(1)),
        "address" => (Output::Address, None),
        "address1" => (Output::Address1, None),
        "index" => (Output::Index, Some(32)),
        "stored" => (Output::Stored, def.memory.map(|memory| 8 * memory.bytes)),
        _ => {
            let index = def.results.iter().position(|result| result.name() == name)?;
            (Output::Result(index as u8), Some(def.results[index].bits as u8))
        }
    })
}

fn call_if(condition: bool, function: &str, argument: String) -> String {
    if condition { format!("({function} {argument})") } else { argument }
}

/// The operand that a vector instruction's meaning sees, from the register of the same name.
fn source_value(def: &Def, source: &OperandDef, m: &Modifiers) -> String {
    let name = source.name();
    let bit = source_bit(source.slot);
    let has = |mask: u8| bit.is_some_and(|bit| mask >> bit & 1 != 0);
    let half = |high: bool| format!("({} {name})", if high { "upper" } else { "lower" });
    let float = |value: String, neg: u8| {
        let value = call_if(
            has(neg) && !def.has(Flags::SIGNS_IN_NEG),
            "fneg",
            call_if(has(m.abs), "fabs", value),
        );
        let flush = if def.has(Flags::FLUSHES) { "flush" } else { "flush-in" };
        call_if(source.is_float() && !def.has(Flags::RAW_SOURCES), flush, value)
    };
    let select = bit.and_then(|bit| m.src_sel.get(bit)).copied().unwrap_or_default();
    let high = has(m.op_sel_hi_of(def));
    match source.number {
        Number::PackedInt | Number::PackedFloat => {
            format!(
                "(concat {} {})",
                float(half(high), m.neg_hi),
                float(half(has(m.op_sel)), m.neg)
            )
        }
        Number::Mixed if high => format!("(fconvert 32 {})", float(half(has(m.op_sel)), m.neg)),
        _ if select != Select::Dword => {
            let (first, count) = select.bits();
            let extend = if has(m.sext) { "sext" } else { "zext" };
            float(
                format!("({extend} {} (bits {} {first} {name}))", source.bits, first + count - 1),
                m.neg,
            )
        }
        _ if source.bits == 16 && source.slot == Slot::Old => float(half(m.op_sel & 8 != 0), 0),
        _ if source.bits == 16 => float(half(has(m.op_sel)), m.neg),
        _ if source.is_half && has(m.op_sel) => format!("(lshr {name} 16)"),
        _ => float(name.into(), m.neg),
    }
}

/// What a vector instruction's result register ends up holding, from `dst`.
fn result_register(def: &Def, result: &OperandDef, m: &Modifiers) -> String {
    let float = |value: &str| {
        let value = match m.omod {
            0 => value.into(),
            omod => format!("(scale-result {value} {})", [1, 2, -1][usize::from(omod - 1)]),
        };
        let flush = if def.has(Flags::FLUSHES) { "flush" } else { "flush-out" };
        call_if(m.clamp, "clamp-float", format!("({flush} {value})"))
    };
    let value = match result.number {
        Number::Float => float("dst"),
        Number::PackedFloat => {
            format!("(concat {} {})", float("(upper dst)"), float("(lower dst)"))
        }
        _ => "dst".into(),
    };
    let value = match result.bits {
        16 if result.kind == Kind::Sgpr => format!("(zext 32 {value})"),
        16 if def.format != Format::Vop3p && m.op_sel & 8 != 0 => {
            format!("(concat {value} (lo previous))")
        }
        16 if m.dst_sel != Select::Dword => format!("(zext 32 {value})"),
        16 if def.has(Flags::KEEPS_HALF) => format!("(concat (hi previous) {value})"),
        16 => format!(
            "(if (feature keeps-high-half) (concat (hi previous) {value}) (zext 32 {value}))"
        ),
        _ => value,
    };
    if m.dst_sel == Select::Dword {
        return value;
    }
    let (first, count) = m.dst_sel.bits();
    let extend = if m.dst_unused == 1 { "sext" } else { "zext" };
    let placed = format!("(shl ({extend} 32 (trunc {count} {value})) {first})");
    match m.dst_unused {
        2 => format!("(or {placed} (and previous {}))", !(((1u32 << count) - 1) << first)),
        _ => placed,
    }
}

impl Meaning {
    /// The node that gives an output.
    pub fn node(&self, output: Output) -> Option<egisel_rule_lang::expr::NodeId> {
        self.outputs.iter().position(|&own| own == output).map(|i| self.program.outputs[i])
    }

    /// The program for some of the outputs, on one target and with the MODE register holding `mode`.
    pub fn specialised(&self, outputs: &[Output], target: &Target, mode: u32) -> Program {
        let parameters: Vec<u64> =
            Property::ALL.iter().map(|&p| target.property(p) as u64).collect();
        let features = target.features.iter().map(|feature| 1 << feature as u32).sum();
        let machine = Machine { features, parameters: &parameters, mode };
        let mut graph = Graph::default();
        let placed = graph.splice(&self.program.nodes, |graph, node| {
            (node.prim != Prim::Input).then(|| graph.constant(machine.leaf(node), node.width))
        });
        let wanted = outputs.iter().filter_map(|&output| self.node(output));
        graph.program(&wanted.map(|node| placed[usize::from(node)]).collect::<Vec<_>>())
    }
}
