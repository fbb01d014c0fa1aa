//! Where an operator asks a unit for work, the rule's code must ask for the same, once.
//!
//! The unit is an unknown function, so equal requests have equal results. A request for an
//! instruction that has a meaning stands for that meaning, and any code that computes it will do.

use egisel_isa::meaning::{Output, meaning};
use egisel_isa::{Def, Field, Flags, Format, Modifiers, Opcode, Slot, Space};
use egisel_rule_lang::Request;
use egisel_rule_lang::expr::Prim;

use super::instruction::{Issued, acts_on_wave, output};
use super::{Model, Wide};
use crate::claim::Role;

/// The left side's request.
pub(super) struct Asked<'a> {
    request: Request<'a>,
    parts: Vec<(&'a str, Wide)>,
    answer: Wide,
    /// How often the right side has made it.
    made: usize,
}

impl Asked<'_> {
    fn names(&self, def: &Def) -> bool {
        self.request.mnemonics().any(|mnemonic| mnemonic == def.mnemonic)
    }
}

impl<'a> Model<'a> {
    /// Records the left side's request, and gives its answer.
    pub(super) fn ask(&mut self, request: Request<'a>, args: &[Wide], bits: u16) -> Wide {
        let inputs: Vec<_> = args.iter().map(|arg| self.low_part(arg)).collect();
        let part = |&(name, value)| match self.set.nodes(value) {
            [lone] if lone.prim == Prim::Input => (name, args[lone.value as usize].clone()),
            _ => (name, vec![self.splice(value, &inputs)]),
        };
        let parts: Vec<_> = request.parts.iter().map(part).collect();
        if let Some(answer) = self.known_answer(request.operation, &parts, bits) {
            return answer;
        }
        let answer = self.fresh("answer", bits, Role::Surroundings);
        self.request = Some(Asked { request, parts, answer: answer.clone(), made: 0 });
        answer
    }

    /// The result of an instruction that has a meaning, if the parts are just its sources.
    fn known_answer(&mut self, name: &str, parts: &[(&str, Wide)], bits: u16) -> Option<Wide> {
        let opcode = Opcode::by_name(name)?;
        let def = opcode.def();
        let only_computes = def.memory.is_none() && !acts_on_wave(def);
        if !only_computes || parts.is_empty() || parts.len() != def.sources.len() {
            return None;
        }
        let part = |name| parts.iter().find(|part| part.0 == name).map(|part| part.1.clone());
        let sources = def.sources.iter().map(|it| part(it.name())).collect::<Option<_>>()?;
        let issued = Issued { opcode, sources, fields: Vec::new(), memory: Wide::new() };
        let index = def.results.iter().position(|result| result.bits == bits).unwrap_or(0);
        let outputs = self.outputs(&meaning(opcode, &Modifiers::NONE)?, &issued);
        let result = output(&outputs, Output::Result(index as u8))?;
        (1..=64).contains(&bits).then(|| vec![self.graph.resize(result, bits as u8)])
    }

    pub(super) fn is_request(&self, def: &Def) -> bool {
        let has_descriptor = def.source_index(Slot::Rsrc).is_some();
        self.request
            .as_ref()
            .is_some_and(|asked| asked.names(def) || has_descriptor || def.has(Flags::INTERPOLATES))
    }

    /// Compares an instruction with the left side's request, and gives its results.
    pub(super) fn make_request(&mut self, issued: &Issued) -> Vec<Wide> {
        let def = issued.opcode.def();
        let mut asked = self.request.take().expect("`is_request` found one");
        if asked.names(def) {
            self.compare_parts(&asked, issued);
            asked.made += 1;
        } else {
            let (left, right) = (asked.request.operation, def.mnemonic);
            self.refuse(format!("the left side asks for `{left}`, and the right for `{right}`"));
        }
        let mut results = self.arbitrary_results(def);
        if let (Some(first), false) = (results.first_mut(), asked.answer.is_empty()) {
            first.clone_from(&asked.answer);
        }
        self.request = Some(asked);
        results
    }

    pub(super) fn require_request_made(&mut self) {
        if let Some(Asked { request, made: made @ (0 | 2..), .. }) = &self.request {
            let operation = request.operation;
            self.refuse(format!(
                "the left side asks for `{operation}` once, and the right {made} times"
            ));
        }
    }

    fn compare_parts(&mut self, asked: &Asked, issued: &Issued) {
        let given = self.parts_of(issued);
        let find = |parts: &[(&str, Wide)], name: &str| {
            parts.iter().find(|part| part.0 == name).map(|part| part.1.clone())
        };
        let only_given = given.iter().filter(|part| find(&asked.parts, part.0).is_none());
        for &(name, _) in asked.parts.iter().chain(only_given) {
            let field = Field::ALL.iter().find(|field| field.name() == name);
            let unset =
                field.map(|&it| vec![self.graph.constant(Modifiers::NONE.get(it) as u64, 64)]);
            let sides = [&asked.parts[..], &given].map(|parts| find(parts, name).or(unset.clone()));
            let [Some(left), Some(right)] = sides else {
                let side = if sides[0].is_none() { "left" } else { "right" };
                return self.refuse(format!("the {side} side does not give `{name}`"));
            };
            // An image's address and data have no fixed length, so theirs is part of the request.
            let (left_bits, right_bits) = (self.width(&left), self.width(&right));
            if field.is_none() && left_bits != right_bits {
                return self.refuse(format!(
                    "`{name}` has {left_bits} bits on the left side, and {right_bits} on the right"
                ));
            }
            let failure = format!("the two sides differ in `{name}`");
            if right_bits > 64 {
                self.require_same(&left, &right, right_bits, &format!("{failure},"));
                continue;
            }
            let pair = [left, right].map(|side| self.slice(&side, 0, right_bits as u8));
            let same = self.op(Prim::Eq, pair);
            self.check(same, &failure, None, ["left side", "right side"], pair);
        }
    }

    /// An instruction's operands and modifiers by name, but for those that make up a buffer's address.
    fn parts_of(&mut self, issued: &Issued) -> Vec<(&'static str, Wide)> {
        let def = issued.opcode.def();
        let sources = def.sources.iter().map(|source| source.name()).zip(issued.sources.clone());
        let fields = issued.fields.iter().map(|&(field, value)| (field.name(), vec![value]));
        let mut parts: Vec<_> = sources.chain(fields).collect();
        if def.format == Format::Exp {
            let mut channels = 0;
            for (index, (_, source)) in parts.iter_mut().take(4).enumerate() {
                channels |= u64::from(!source.is_empty()) << index;
                if source.is_empty() {
                    source.push(self.graph.constant(0, 32));
                }
            }
            parts.push(("channels", vec![self.graph.constant(channels, 4)]));
        }
        if def.memory.is_some_and(|memory| memory.space == Space::Buffer)
            && let Some(meaning) = meaning(issued.opcode, &Modifiers::NONE)
        {
            let is_scalar = def.format == Format::Smem;
            parts.retain(|&(name, _)| {
                !(matches!(name, "addr" | "offset") || is_scalar && name == "soffset")
            });
            let outputs = self.outputs(&meaning, issued);
            for (name, which) in [("address", Output::Address), ("index", Output::Index)] {
                parts.extend(output(&outputs, which).map(|node| (name, vec![node])));
            }
        }
        parts
    }
}
