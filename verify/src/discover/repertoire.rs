//! The instructions that a search may use, each with and without its modifiers.

use egisel_isa::meaning::{Input, Output, meaning};
use egisel_isa::{Field, Flags, Kind, Modifiers, Opcode, Source, Target, Unit};
use egisel_rule_lang::expr::{Graph, Node, Prim};
use rustc_hash::FxHashSet;

use super::mine::has_floats;

/// The modifiers that are tried, one at a time, with their values.
const MODIFIERS: [(Field, &[i64]); 6] = [
    (Field::Neg, &[1, 2, 4]),
    (Field::Abs, &[1, 2, 4]),
    (Field::Clamp, &[1]),
    (Field::OpSel, &[1, 2, 4]),
    (Field::Src0Sel, &[0, 1, 2, 3, 4, 5]),
    (Field::Src1Sel, &[0, 1, 2, 3, 4, 5]),
];

/// An instruction that is a plain function of its sources.
pub struct Instruction {
    pub opcode: Opcode,
    pub modifier: Option<(Field, i64)>,
    /// Input `i` is source `i`, and the last node is the first result.
    pub nodes: Vec<Node>,
    pub sources: Vec<u8>,
    pub bits: u8,
    pub cycles: u32,
    pub is_float: bool,
}

/// Every such instruction of a unit, the cheapest first. `mode` is the MODE register.
pub fn instructions(target: &Target, unit: Unit, mode: u32) -> Vec<Instruction> {
    let mut all = Vec::new();
    for opcode in Opcode::all().filter(|&it| it.def().unit() == unit && target.supports(it)) {
        let Some(plain) = instruction(opcode, None, target, mode) else { continue };
        all.push(plain);
        let sources = vec![Source::Vgpr; opcode.def().sources.len()];
        for (field, values) in MODIFIERS.into_iter().filter(|_| unit == Unit::Valu) {
            let is_legal = |&&value: &&i64| {
                egisel_isa::fit(target, opcode, &sources, &Modifiers::NONE.with(field, value))
                    .is_ok()
            };
            let legal = values.iter().filter(is_legal);
            all.extend(
                legal.filter_map(|&value| instruction(opcode, Some((field, value)), target, mode)),
            );
        }
    }
    all.sort_by_key(|it| {
        (it.cycles, it.modifier.is_some(), it.sources.len(), it.opcode.def().results.len())
    });
    let mut seen = FxHashSet::default();
    all.retain(|it| seen.insert(it.nodes.clone()));
    all
}

fn instruction(
    opcode: Opcode,
    modifier: Option<(Field, i64)>,
    target: &Target,
    mode: u32,
) -> Option<Instruction> {
    let def = opcode.def();
    let is_plain = def.operands().all(|it| {
        (1..=64).contains(&it.bits)
            && it.tied.is_none()
            && !matches!(it.kind, Kind::Literal | Kind::Fixed(_))
    });
    if !is_plain
        || def.has_side_effects()
        || def.has(Flags::CROSS_LANE)
        || !(1..=3).contains(&def.sources.len())
    {
        return None;
    }
    // A half is read from a whole register where a modifier says which part.
    let is_selected = |index: usize| match modifier {
        Some((Field::OpSel, mask)) => mask >> index & 1 != 0,
        Some((field, _)) => [Field::Src0Sel, Field::Src1Sel].get(index) == Some(&field),
        None => false,
    };
    let width = |(index, source): (usize, &egisel_isa::OperandDef)| match source.bits {
        16 if is_selected(index) => 32,
        bits => bits as u8,
    };
    let sources: Vec<u8> = def.sources.iter().enumerate().map(width).collect();
    let modifiers =
        modifier.map_or(Modifiers::NONE, |(field, value)| Modifiers::NONE.with(field, value));
    let meaning = meaning(opcode, &modifiers)?;
    let program = meaning.specialised(&[Output::Result(0)], target, mode);
    let bits = def.results.first()?.bits as u8;
    let mut reads_only_sources = true;
    let mut graph = Graph::default();
    let placed = graph.splice(&program.nodes, |graph, leaf| {
        match (leaf.prim == Prim::Input).then(|| meaning.inputs[leaf.value as usize].0)? {
            Input::Source { index, .. } => {
                let source = graph.leaf(Prim::Input, index.into(), sources[usize::from(index)]);
                Some(graph.resize(source, leaf.width))
            }
            Input::Previous if bits == 16 => Some(graph.constant(0, leaf.width)),
            _ => {
                reads_only_sources = false;
                None
            }
        }
    });
    let result = graph.resize(placed[*program.outputs.first()? as usize], bits);
    let nodes = graph.program(&[result]).nodes;
    let (cycles, is_float) =
        (target.cycles(def).into(), has_floats(&nodes) || def.operands().any(|it| it.is_float()));
    reads_only_sources.then_some(Instruction {
        opcode,
        modifier,
        nodes,
        sources,
        bits,
        cycles,
        is_float,
    })
}
