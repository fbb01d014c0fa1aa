//! Machine instructions, seen from one lane.

use egisel_isa::meaning::{self, Meaning, Output};
use egisel_isa::{
    Def, Field, Flags, Format, Illegal, Kind, Modifiers, Opcode, OperandDef, Source, fit,
};
use egisel_rule_lang::expr::{NodeId, Prim};
use egisel_rule_lang::{Modifier, Span, TermId};

use super::{Model, Unknown, Wide};
use crate::claim::Role;

/// How many settings of an instruction's computed modifiers are modelled side by side.
const MAX_SETTINGS: usize = 64;

/// An instruction with its inputs.
pub(super) struct Issued {
    pub opcode: Opcode,
    /// By source, in whole registers or as one bit.
    pub sources: Vec<Wide>,
    /// The values of the fields that a meaning leaves open.
    pub fields: Vec<(Field, NodeId)>,
    /// What memory holds where it reads.
    pub memory: Wide,
}

/// The outputs of an instruction's meaning.
pub(super) type Outputs = Vec<(Output, NodeId)>;

pub(super) fn output(outputs: &Outputs, wanted: Output) -> Option<NodeId> {
    outputs.iter().find(|(output, _)| *output == wanted).map(|&(_, node)| node)
}

fn is_open(field: Field) -> bool {
    matches!(field, Field::Offset | Field::Offset0 | Field::Offset1 | Field::Simm16 | Field::Bitop3)
        || super::dpp::FIELDS.contains(&field)
}

pub(super) fn acts_on_wave(def: &Def) -> bool {
    // The meanings of the last two kinds leave out the lanes that their data moves between.
    def.has(
        Flags::EFFECT
            .with(Flags::BRANCH)
            .with(Flags::ENDS_BLOCK)
            .with(Flags::WRITES_EXEC)
            .with(Flags::TRANSPOSES),
    ) || def.format == Format::Vinterp
}

impl Model<'_> {
    /// The results of an instruction. Its checks and its accesses to memory are recorded.
    pub(super) fn instruction(
        &mut self,
        opcode: Opcode,
        operands: &[TermId],
        modifiers: &[Modifier],
    ) -> Vec<Wide> {
        let def = opcode.def();
        let mut sources: Vec<_> =
            def.sources.iter().zip(operands).map(|(def, &term)| self.source(def, term)).collect();
        let fields: Vec<_> =
            modifiers.iter().map(|modifier| self.field(opcode, modifier)).collect();
        if self.is_request(def) {
            return self.make_request(&Issued { opcode, sources, fields, memory: Wide::new() });
        }
        if self.asks_for_shuffle() {
            let (sources, fields) = (sources.clone(), fields.clone());
            let issued = Issued { opcode, sources, fields, memory: Wide::new() };
            if let Some(result) = self.shuffle_instruction(&issued) {
                return vec![result];
            }
        }
        if def.name == "v_readfirstlane_b32" {
            let holds = self.is_uniform(&sources[0]);
            self.require(holds, "`v_readfirstlane_b32` reads one lane, and nothing says that its operand is uniform");
            return sources;
        }
        let unwritten = self.move_across_lanes(def, &mut sources, &fields);
        let settings = self.settings(opcode, &fields);
        if self.opaque {
            return self.arbitrary_results(def);
        }
        let issued = Issued { opcode, sources, fields, memory: self.next_contents(def) };
        let mut outputs = Outputs::new();
        for (chosen, setting) in settings {
            let meaning = meaning::meaning(opcode, &setting).filter(|_| !acts_on_wave(def));
            let Some(meaning) = meaning else {
                self.refuse(format!(
                    "`{opcode}` does more than compute its lane's result, and the pattern does not"
                ));
                return self.arbitrary_results(def);
            };
            let mut these = self.outputs(&meaning, &issued);
            for (this, other) in these.iter_mut().zip(&outputs) {
                this.1 = self.op(Prim::If, [chosen, this.1, other.1]);
            }
            outputs = these;
        }
        self.instruction_accesses(&issued, &outputs);
        if let Some((is_unwritten, old)) = unwritten {
            for (_, node) in &mut outputs {
                let width = self.graph.width(*node);
                let old = old.clone().unwrap_or_else(|| {
                    self.fresh("unwritten register", width.into(), Role::Surroundings)
                });
                let old = self.slice(&old, 0, width);
                *node = self.op(Prim::If, [is_unwritten, old, *node]);
            }
        }
        let result = |(index, result): (usize, &OperandDef)| match output(
            &outputs,
            Output::Result(index as u8),
        ) {
            Some(node) => vec![node],
            None => self.widened(&issued.memory, result.bits),
        };
        def.results.iter().enumerate().map(result).collect()
    }

    pub(super) fn arbitrary_results(&mut self, def: &Def) -> Vec<Wide> {
        def.results
            .iter()
            .map(|result| self.fresh(def.name, result.bits, Role::Surroundings))
            .collect()
    }

    fn source(&mut self, def: &OperandDef, term: TermId) -> Wide {
        let value = self.value(term);
        match (def.bits, self.width(&value)) {
            (1, _) => vec![self.truth_value(&value)],
            (_, 1) => vec![self.lane_mask(value[0])],
            _ => self.registers(term),
        }
    }

    /// A field's value, which must lie in the field's range.
    fn field(&mut self, opcode: Opcode, modifier: &Modifier) -> (Field, NodeId) {
        let field = Field::ALL[modifier.field as usize];
        let value = self.computed(modifier.value);
        let default = Modifiers::NONE.get(field);
        self.consulted.fields.push((opcode, field));
        let Some((least, most)) = field.range(opcode, self.target).map(|it| it.into_inner()) else {
            // Where there is no such field, a rule that sets it does not apply.
            let is_unset = self.graph.op_constant(Prim::Eq, value, default as u64);
            self.assume(is_unset);
            return (field, value);
        };
        let place = self.graph.op_constant(Prim::Sub, value, least as u64);
        let fits = self.graph.op_constant(Prim::ULt, place, (most - least + 1) as u64);
        let [start, end] = modifier.place;
        let failure =
            format!("`:{}` may not fit its field, which takes {least} to {most}", field.name());
        self.check(
            fits,
            &failure,
            Some(Span { start, end, ..self.rule.span }),
            ["immediate", ""],
            [value; 2],
        );
        (field, value)
    }

    /// Each setting of the modifiers that shape the meaning, with the condition that picks it.
    fn settings(&mut self, opcode: Opcode, fields: &[(Field, NodeId)]) -> Vec<(NodeId, Modifiers)> {
        let mut settings = vec![(self.graph.constant(1, 1), Modifiers::NONE)];
        for &(field, value) in fields.iter().filter(|(field, _)| !is_open(*field)) {
            let range = match self.graph.as_constant(value) {
                Some(number) => number as i64..=number as i64,
                None if self.opaque => return settings,
                None => field.range(opcode, self.target).unwrap_or(0..=0),
            };
            let mut wider = Vec::new();
            for number in range {
                let picked = self.graph.op_constant(Prim::Eq, value, number as u64);
                for &(chosen, setting) in &settings {
                    wider.push((self.op(Prim::And, [chosen, picked]), setting.with(field, number)));
                }
            }
            if wider.len() > MAX_SETTINGS {
                self.refuse(format!(
                    "the computed modifiers of `{opcode}` have over {MAX_SETTINGS} settings"
                ));
                return settings;
            }
            settings = wider;
        }
        let plainest = |source: &OperandDef| match source.kind {
            Kind::Vgpr | Kind::Any => Source::Vgpr,
            Kind::Literal => Source::Const(0),
            _ => Source::Sgpr(0),
        };
        let sources: Vec<_> = opcode.def().sources.iter().map(plainest).collect();
        for (chosen, setting) in &settings {
            let moves = fields.iter().any(|field| field.0 == Field::DppCtrl);
            let setting = &if moves { setting.with(Field::DppCtrl, 0) } else { *setting };
            if let Err(why @ (Illegal::Modifier(_) | Illegal::Combination)) =
                fit(self.target, opcode, &sources, setting)
            {
                let avoided = self.not(*chosen);
                self.require(avoided, &format!("`{opcode}` cannot be encoded: {why}"));
            }
        }
        settings
    }

    pub(super) fn outputs(&mut self, meaning: &Meaning, issued: &Issued) -> Outputs {
        let (nodes, approximates) =
            (&meaning.program.nodes, issued.opcode.def().has(Flags::TRANSCENDENTAL));
        let placed = self.splice_nodes(nodes, approximates, |model, place| {
            let (input, width) = meaning.inputs[place];
            match input {
                meaning::Input::Source { index, dword } => {
                    let value =
                        model.slice(&issued.sources[index as usize], 32 * u16::from(dword), width);
                    model.operand(value, nodes, place)
                }
                meaning::Input::Field(field) => {
                    let given = issued.fields.iter().find(|(it, _)| *it == field);
                    model.slice(&given.map(|&(_, value)| value).into_iter().collect(), 0, width)
                }
                meaning::Input::Memory => model.slice(&issued.memory, 0, width),
                meaning::Input::Exec => {
                    let exec = model.exec();
                    model.lane_mask(exec)
                }
                meaning::Input::Lane => {
                    let lane = model.lane();
                    model.graph.resize(lane, width)
                }
                _ => model.input(
                    format!("{input:?}, in {}", issued.opcode).to_lowercase(),
                    width,
                    Role::Surroundings,
                ),
            }
        });
        let nodes = meaning.program.outputs.iter().map(|&node| placed[node as usize]);
        meaning.outputs.iter().copied().zip(nodes).collect()
    }

    pub(super) fn lane(&mut self) -> NodeId {
        self.unknown(Unknown::Named("lane"), "lane", self.target.wave_size.ilog2() as u8)
    }

    /// This lane's bit of `exec`. It is set, but is not a constant, whose mask would be all ones.
    pub(super) fn exec(&mut self) -> NodeId {
        let off = self.unknown(Unknown::Named("exec"), "this lane is off", 1);
        let on = self.not(off);
        self.assume(on);
        on
    }

    /// The mask of the active lanes in which `condition` holds.
    pub(super) fn ballot(&mut self, condition: NodeId, width: u8) -> NodeId {
        let exec = self.exec();
        let masks = [self.lane_mask(condition), self.lane_mask(exec)];
        let both = self.op(Prim::And, masks);
        self.graph.resize(both, width)
    }

    /// A mask in which this lane's bit is `value`, and the others are arbitrary unless it is constant.
    fn lane_mask(&mut self, value: NodeId) -> NodeId {
        let spread = self.graph.convert(Prim::Sext, 64, &[value]);
        if self.graph.as_constant(value).is_some() {
            return spread;
        }
        let name = format!("lanes that differ in {}", self.name_of(value));
        let others = self.unknown(Unknown::Beside(value, 0), &name, 64);
        let (one, lane) = (self.graph.constant(1, 64), self.lane());
        let own = self.op(Prim::Shl, [one, lane]);
        let not_own = self.not(own);
        let others = self.op(Prim::And, [others, not_own]);
        self.op(Prim::Xor, [spread, others])
    }

    /// A 1-bit value as it is, or this lane's bit of a mask.
    pub(super) fn truth_value(&mut self, value: &Wide) -> NodeId {
        let bits = self.low_part(value);
        if self.graph.width(bits) == 1 {
            return bits;
        }
        let lane = self.lane();
        let shifted = self.op(Prim::LShr, [bits, lane]);
        self.graph.resize(shifted, 1)
    }
}
