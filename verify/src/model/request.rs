//! Where an operator asks a unit for work, the rule's code must ask for the same, once.
//!
//! The unit is an unknown function, so equal requests have equal results. A request for an
//! instruction that has a meaning stands for that meaning, and any code that computes it will do.

use egisel_isa::meaning::{Output, meaning};
use egisel_isa::{Def, Field, Flags, Format, Modifiers, Opcode, Slot, Space};
use egisel_rule_lang::expr::{NodeId, Prim};
use egisel_rule_lang::{OpId, Request, TermId};

use super::image::{self, Address};
use super::instruction::{Issued, acts_on_wave, output};
use super::{Model, Wide};
use crate::claim::{Assumption, Role};

type Parts<'a> = Vec<(&'a str, Wide)>;

/// The part that gives an image's dimension, which before RDNA only its descriptor tells the unit.
const DIMENSION: &str = "dimension";

/// A request of the left side.
pub(super) struct Asked<'a> {
    request: Request<'a>,
    parts: Parts<'a>,
    /// By part: whether it is poison.
    excuses: Vec<NodeId>,
    answer: Wide,
    /// Whether it must be made just once. One that only computes may be made as often as it pays.
    is_effect: bool,
    /// How often the right side has made it.
    made: usize,
}

impl Asked<'_> {
    fn names(&self, mnemonic: &str) -> bool {
        self.request
            .mnemonics()
            .any(|own| own == mnemonic || image::is_at_level_zero(own, mnemonic))
    }
}

fn find(parts: &[(&str, Wide)], name: &str) -> Option<Wide> {
    parts.iter().find(|part| part.0 == name).map(|part| part.1.clone())
}

fn def_of(mnemonic: &str) -> Option<&'static Def> {
    Opcode::by_name(mnemonic).map(Opcode::def)
}

impl<'a> Model<'a> {
    fn parts(&mut self, request: &Request<'a>, args: &[Wide]) -> Parts<'a> {
        let inputs: Vec<_> = args.iter().map(|arg| self.low_part(arg)).collect();
        let part = |&(name, value)| match self.set.nodes(value) {
            [lone] if lone.prim == Prim::Input => (name, args[lone.value as usize].clone()),
            _ => (name, vec![self.splice(value, &inputs)]),
        };
        request.parts.iter().map(part).collect()
    }

    /// Records the request of an effect on the left side, and gives its answer.
    pub(super) fn ask(
        &mut self,
        request: Request<'a>,
        args: &[Wide],
        poisons: &[NodeId],
        bits: u16,
    ) -> Wide {
        let parts = self.parts(&request, args);
        if let Some(answer) = self
            .requested_move(&parts, true)
            .or_else(|| self.known_answer(request.operation, &parts, bits))
        {
            return answer;
        }
        let excuses = request.parts.iter().map(|part| self.poison_of(part.1, poisons)).collect();
        let answer = self.fresh("answer", bits, Role::Surroundings);
        self.rest_on(Assumption::Request);
        self.requests.push(Asked {
            request,
            parts,
            excuses,
            answer: answer.clone(),
            is_effect: true,
            made: 0,
        });
        answer
    }

    /// The same for an effect on the right side, which must ask for what the left side has.
    pub(super) fn ask_again(&mut self, request: Request<'a>, args: &[Wide], bits: u16) -> Wide {
        let parts = self.parts(&request, args);
        if let Some(answer) = self
            .requested_move(&parts, false)
            .or_else(|| self.known_answer(request.operation, &parts, bits))
        {
            return answer;
        }
        let mnemonic = request.mnemonics().next().unwrap_or_default();
        let is_same = |asked: &Asked| request.mnemonics().all(|it| asked.names(it));
        match self.requests.iter().position(is_same) {
            Some(index) => self.compare_parts(index, mnemonic, parts),
            None => {
                self.refuse_other_request(request.operation);
                self.fresh("answer", bits, Role::Surroundings)
            }
        }
    }

    /// The answer to a request that only computes.
    pub(super) fn pure_request(
        &mut self,
        term: TermId,
        op: OpId,
        request: Request<'a>,
        args: &[Wide],
    ) -> Wide {
        let parts = self.parts(&request, args);
        if let Some(answer) =
            self.known_answer(request.operation, &parts, self.set.operator(op).bits)
        {
            return answer;
        }
        let answer = self.unknown_function(op, args);
        if self.is_left(term) && self.requests.iter().all(|asked| asked.answer != answer) {
            let excuses = vec![self.graph.constant(0, 1); parts.len()];
            self.requests.push(Asked {
                request,
                parts,
                excuses,
                answer: answer.clone(),
                is_effect: false,
                made: 0,
            });
        }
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
        let is_unit_work = def.source_index(Slot::Rsrc).is_some() || def.has(Flags::INTERPOLATES);
        self.requests.iter().any(|asked| asked.names(request_name(def)) || is_unit_work)
    }

    pub(super) fn asks_for(&self, mnemonic: &str) -> bool {
        self.requests.iter().any(|asked| asked.names(mnemonic))
    }

    /// Counts a request of the left side as made by other means. Gives some parts, and its answer.
    pub(super) fn take_request<const N: usize>(
        &mut self,
        mnemonic: &str,
        names: [&str; N],
    ) -> ([Wide; N], Wide) {
        let candidates = self.requests.iter_mut().filter(|asked| asked.names(mnemonic));
        let asked = candidates.min_by_key(|asked| asked.made).expect("the caller has looked");
        asked.made += 1;
        let parts = names.map(|name| find(&asked.parts, name).unwrap_or_default());
        let (answer, has_others) = (asked.answer.clone(), asked.parts.len() != N);
        if has_others || parts.iter().any(Vec::is_empty) {
            self.refuse(format!("the left side asks more of `{mnemonic}` than the right does"));
        }
        (parts, answer)
    }

    fn refuse_other_request(&mut self, right: &str) {
        self.refuse(match self.requests.last() {
            Some(left) => format!(
                "the left side asks for `{}`, and the right for `{right}`",
                left.request.operation
            ),
            None => format!("the right side asks for `{right}`, and the left does not"),
        });
    }

    /// Compares an instruction with the left side's request, and gives its results.
    pub(super) fn make_request(&mut self, issued: &Issued) -> Vec<Wide> {
        let def = issued.opcode.def();
        let mut results = self.arbitrary_results(def);
        let candidates =
            (0..self.requests.len()).filter(|&index| self.requests[index].names(request_name(def)));
        let Some(index) = candidates.min_by_key(|&index| self.requests[index].made) else {
            self.refuse_other_request(request_name(def));
            return results;
        };
        self.rest_on(Assumption::Request);
        let mut given = self.parts_of(issued);
        given.extend(find(&self.requests[index].parts, DIMENSION).map(|it| (DIMENSION, it)));
        let answer = self.compare_parts(index, request_name(def), given);
        match &mut results[..] {
            [first, second] if def.swaps_rows() => {
                [*first, *second] = [0, 32].map(|low| vec![self.slice(&answer, low, 32)])
            }
            [first, ..] if !answer.is_empty() => *first = answer,
            _ => {}
        }
        results
    }

    pub(super) fn require_requests_made(&mut self) {
        if let Some(Asked { request, made, .. }) =
            self.requests.iter().find(|asked| asked.is_effect && asked.made != 1)
        {
            let operation = request.operation;
            self.refuse(format!(
                "the left side asks for `{operation}` once, and the right {made} times"
            ));
        }
    }

    /// A part, or for a modifier that is not given its default.
    fn part_or_default(&mut self, parts: &[(&str, Wide)], name: &str) -> Option<Wide> {
        let field = Field::ALL.iter().find(|field| field.name() == name);
        find(parts, name)
            .or_else(|| Some(vec![self.graph.constant(Modifiers::NONE.get(*field?) as u64, 64)]))
    }

    /// A permutation of lanes adds its offset to its address, and sees only the sum.
    fn add_offset(&mut self, def: &Def, parts: &mut Parts) {
        if def.format == Format::Ds
            && def.has(Flags::CROSS_LANE)
            && def.source_index(Slot::Data).is_some()
            && let (Some(address), Some(offset)) = (find(parts, "addr"), find(parts, "offset"))
        {
            let pair = [address, offset].map(|it| self.slice(&it, 0, 32));
            parts.retain(|part| !matches!(part.0, "addr" | "offset"));
            parts.push(("addr", vec![self.op(Prim::Add, pair)]));
        }
    }

    /// Requires `given` to be the parts of a request of the left side, and gives its answer.
    fn compare_parts(&mut self, index: usize, mnemonic: &str, mut given: Parts<'a>) -> Wide {
        self.requests[index].made += 1;
        let Asked { request, parts, excuses, answer, .. } = &self.requests[index];
        let (mut asked, excuses, answer) = (parts.clone(), excuses.clone(), answer.clone());
        let own = request
            .mnemonics()
            .find(|&it| it == mnemonic)
            .or(request.mnemonics().next())
            .and_then(def_of);
        let names: Vec<_> = asked.iter().map(|part| part.0).collect();
        let never = self.graph.constant(0, 1);
        let excuse = |name: &str| {
            names.iter().position(|&it| it == name).map_or(never, |index| excuses[index])
        };
        if let Some((left, right)) = own.zip(def_of(mnemonic)) {
            self.add_offset(left, &mut asked);
            self.add_offset(right, &mut given);
        }
        if let Some(dimension) = find(&asked, DIMENSION) {
            self.compare_layouts(
                [(own, &mut asked), (def_of(mnemonic), &mut given)],
                dimension[0],
                excuse("addr"),
            );
        }
        let only_given = given.iter().filter(|part| find(&asked, part.0).is_none());
        for &(name, _) in asked.iter().chain(only_given) {
            let sides = [&asked, &given].map(|parts| self.part_or_default(parts, name));
            let [Some(left), Some(right)] = sides else {
                let side = if sides[0].is_none() { "left" } else { "right" };
                self.refuse(format!("the {side} side does not give `{name}`"));
                break;
            };
            // An image's address and data have no fixed length, so theirs is part of the request.
            let (left_bits, right_bits) = (self.width(&left), self.width(&right));
            if Field::ALL.iter().all(|field| field.name() != name) && left_bits != right_bits {
                self.refuse(format!(
                    "`{name}` has {left_bits} bits on the left side, and {right_bits} on the right"
                ));
                break;
            }
            let comma = if right_bits > 64 { "," } else { "" };
            let failure = format!("the two sides differ in `{name}`{comma}");
            self.require_same([&left, &right], left_bits.max(right_bits), excuse(name), &failure);
        }
        answer
    }

    /// Where two image addresses are laid out differently, compares what they mean and takes them
    /// out of the parts.
    fn compare_layouts(
        &mut self,
        mut sides: [(Option<&Def>, &mut Parts); 2],
        dimension: NodeId,
        excuse: NodeId,
    ) {
        const LAYOUT: [&str; 3] = ["addr", "a16", "g16"];
        let [left, right] = sides.each_ref().map(|(_, parts)| {
            LAYOUT.map(|name| self.part_or_default(parts, name).unwrap_or_default())
        });
        let [left_bits, right_bits] =
            [&left, &right].map(|side| [1, 2].map(|index| self.slice(&side[index], 0, 1)));
        let shapes = sides.each_ref().map(|(def, parts)| match (def, find(parts, "shape")) {
            (None, Some(shape)) => self.slice(&shape, 0, 32),
            _ => self.graph.constant(def.map_or(0, Def::address_shape).into(), 32),
        });
        if shapes[0] == shapes[1] && left_bits == right_bits && left[0] == right[0] {
            return;
        }
        let address = |shape, words, [a16, g16]: [NodeId; 2]| Address { words, shape, a16, g16 };
        let addresses =
            [address(shapes[0], &left[0], left_bits), address(shapes[1], &right[0], right_bits)];
        if self.compare_addresses(addresses, dimension, excuse) {
            sides.iter_mut().for_each(|(_, parts)| parts.retain(|part| !LAYOUT.contains(&part.0)));
        } else if shapes[0] != shapes[1] {
            self.refuse("the left side's address is not as long as its control says".to_owned());
        }
    }

    /// An instruction's operands and modifiers by name, but for those that make up an address.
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
        let is_buffer = def.memory.is_some_and(|memory| memory.space == Space::Buffer);
        if (is_buffer || def.has(Flags::TRANSPOSES.with(Flags::FILLS_LDS)))
            && let Some(meaning) = meaning(issued.opcode, &Modifiers::NONE)
        {
            let is_scalar = def.format == Format::Smem;
            parts.retain(|&(name, _)| {
                match name {
                    "addr" | "saddr" => false,
                    // It moves the place in LDS too.
                    "offset" => def.has(Flags::FILLS_LDS),
                    "soffset" => !is_scalar,
                    _ => true,
                }
            });
            let outputs = self.outputs(&meaning, issued);
            for (name, which) in [("address", Output::Address), ("index", Output::Index)] {
                parts.extend(output(&outputs, which).map(|node| (name, vec![node])));
            }
        }
        parts
    }
}

/// Shapes of address share a request, but the global data share is another memory.
fn request_name(def: &Def) -> &'static str {
    if def.variant & egisel_isa::variant::GDS != 0 { def.name } else { def.mnemonic }
}
