//! Turns one match of a `select` or `refine` rule into tiles.
//!
//! A rule names instructions, and says nothing of where their operands are. An operand that may be
//! in either bank gives the tile variants, since a vector instruction reads only so many scalars.
//! Whether an instruction can be encoded, on this target and with these operands, is asked of its
//! definition; a variant that cannot is dropped.

use egg::Id;
use egisel_isa::{Field, Kind, MAX_OPERANDS, Modifiers, Number, Opcode, Source};
use egisel_rule_lang::{Term, TermId};
use smallvec::SmallVec;

use crate::constant_bus::{Given, Variant};
use crate::cost;
use crate::cover::{Bank, Origin, Piece, Slot};
use crate::egraph::Known;
use crate::matcher::{Match, compute};
use crate::roles::deciding_result;
use crate::tiling::Tiler;

/// What a term of the right side has become.
#[derive(Clone, Copy)]
enum Made {
    Step { step: u16, index: u8, vector: bool },
    Other(Piece),
}

/// One operand of an instruction, before its bank is settled.
#[derive(Clone, Copy)]
enum Operand {
    Item(u32),
    /// As a register would hold it, and the width of the value.
    Const(u64, u16),
    Made(Made),
}

/// One tile in the making.
struct Encoder<'t, 'a, 'g> {
    tiler: &'t mut Tiler<'a, 'g>,
    found: &'t Match,
    class: Id,
    /// The bank of joins and copies that no instruction decides.
    bank: Bank,
    variant: Variant,
    made: SmallVec<[(TermId, Made); 8]>,
    steps: u16,
    last_scc_writer: Option<u16>,
    cost: f32,
    /// The most operands of one instruction that could be scalar, and whether any is a variable.
    choices: (usize, bool),
}

fn is_code(term: Term) -> bool {
    !matches!(term, Term::Var(_) | Term::Literal(_) | Term::Computed(_) | Term::Op { .. })
}

impl<'a, 'g: 'a> Tiler<'a, 'g> {
    /// Adds the tiles that a match gives an item.
    pub(crate) fn encode(&mut self, item: u32, found: &Match) {
        let (bits, divergent) = {
            let item = &self.cover.items[item as usize];
            (item.bits, item.divergent)
        };
        let banks: &[Bank] = match self.roles.of(found.rule).result {
            _ if bits == 0 => &[Bank::Lanes],
            None => &[Bank::Lanes, Bank::Wave],
            Some(Kind::Scc) => &[Bank::Wave],
            Some(Kind::Vgpr) => &[Bank::Lanes],
            Some(_) if bits == 1 => &[Bank::Lanes],
            Some(_) => &[Bank::Wave],
        };
        for &bank in banks.iter().filter(|&&bank| bank == Bank::Lanes || !divergent) {
            let slot = Slot::new(item, bank);
            let (count, variable) = self.encode_variant(slot, found, Variant::From(0));
            for first in 1..count {
                self.encode_variant(slot, found, Variant::From(first));
            }
            if variable {
                self.encode_variant(slot, found, Variant::Constants);
            }
        }
    }

    fn encode_variant(&mut self, slot: Slot, found: &Match, variant: Variant) -> (usize, bool) {
        let start = self.cover.pieces.len();
        let result = self.graph.rules.rule(found.rule).result;
        let mut encoder = Encoder {
            class: self.cover.item(slot).class,
            tiler: self,
            found,
            bank: slot.bank(),
            variant,
            made: SmallVec::new(),
            steps: 0,
            last_scc_writer: None,
            cost: 0.0,
            choices: (0, false),
        };
        let complete = encoder.whole(result, slot).is_some();
        let Encoder { cost, choices, .. } = encoder;
        if complete {
            self.finish_tile(slot, Origin::Rule(found.rule), cost, start);
        } else {
            self.cover.pieces.truncate(start);
        }
        choices
    }
}

impl<'a, 'g: 'a> Encoder<'_, 'a, 'g> {
    fn push(&mut self, piece: Piece) {
        self.tiler.cover.pieces.push(piece);
    }

    fn refuse<T>(&mut self, why: impl FnOnce() -> String) -> Option<T> {
        self.tiler.graph.refuse(self.found.rule, self.class, why);
        None
    }

    fn step(&mut self, piece: Piece, vector: bool) -> Made {
        self.push(piece);
        self.steps += 1;
        Made::Step { step: self.steps - 1, index: 0, vector }
    }

    fn whole(&mut self, result: TermId, slot: Slot) -> Option<()> {
        let value = self.operand(result)?;
        if let Operand::Made(Made::Step { step, .. }) = value
            && self.tiler.cover.is_scc(slot)
            && self.last_scc_writer != Some(step)
        {
            return self.refuse(|| "its code overwrites SCC before that is read".to_owned());
        }
        if matches!(value, Operand::Made(Made::Step { index: 1.., .. })) && self.bank == Bank::Lanes
        {
            self.cost *= cost::SECOND_RESULT;
        }
        if (self.tiler.cover.item(slot).bits, self.bank) == (1, Bank::Lanes)
            && let Some((_, mask)) = deciding_result(self.tiler.graph.rules, result)
            && mask.dwords(self.tiler.target) != self.tiler.target.mask_dwords()
        {
            return self.refuse(|| "its lane mask is for another size of wave".to_owned());
        }
        if self.tiler.cover.item(slot).bits != 0 {
            let piece = self.in_register(value, self.bank)?;
            self.push(piece);
        }
        Some(())
    }

    fn class_of(&mut self, term: TermId) -> Id {
        match self.tiler.graph.rules.term(term) {
            Term::Var(slot) => self.found.bindings.get(slot),
            _ => self.tiler.graph.build(term, &self.found.bindings),
        }
    }

    fn of_class(&mut self, class: Id) -> Operand {
        let data = self.tiler.graph.classes.data(class);
        match data.known.constant() {
            Some(value) => {
                Operand::Const(self.tiler.cover.register_value(value, data.bits), data.bits)
            }
            None => Operand::Item(data.item.unwrap_or_else(|| self.tiler.item(class))),
        }
    }

    #[inline]
    fn operand(&mut self, term: TermId) -> Option<Operand> {
        match self.tiler.graph.rules.term(term) {
            Term::Var(slot) => Some(self.of_class(self.found.bindings.get(slot))),
            _ => self.compound(term),
        }
    }

    #[inline(never)]
    fn compound(&mut self, term: TermId) -> Option<Operand> {
        let rules = self.tiler.graph.rules;
        let bits = rules.bits(term);
        let made = match rules.term(term) {
            Term::Literal(value) => {
                return Some(Operand::Const(self.tiler.cover.register_value(value, bits), bits));
            }
            Term::Computed(expression) => {
                let value = compute(&self.tiler.graph.classes, expression, &self.found.bindings);
                return Some(Operand::Const(self.tiler.cover.register_value(value, bits), bits));
            }
            value if !is_code(value) => {
                let class = self.class_of(term);
                return Some(self.of_class(class));
            }
            _ if let Some(known) = self.made.iter().find(|known| known.0 == term) => {
                return Some(Operand::Made(known.1));
            }
            Term::Off => Made::Other(Piece::Off),
            Term::Exec => Made::Other(Piece::Exec),
            Term::Inst { opcode, operands, modifiers } => {
                let mut fields = Modifiers::NONE;
                let opcode = Opcode::from_index(opcode.into());
                for modifier in modifiers {
                    let field = Field::ALL[modifier.field as usize];
                    let classes = &self.tiler.graph.classes;
                    let value = compute(classes, modifier.value, &self.found.bindings) as i64;
                    // A field that this target lacks may be left as it is.
                    if value != Modifiers::NONE.get(field) {
                        if !field
                            .range(opcode, self.tiler.target)
                            .is_some_and(|range| range.contains(&value))
                        {
                            return self.refuse(|| {
                                format!("{value} does not fit `:{}` of `{opcode}`", field.name())
                            });
                        }
                        fields.set(field, value);
                    }
                }
                self.instruction(opcode, operands, fields)?
            }
            Term::Result(index, inner) => {
                let Operand::Made(Made::Step { step, .. }) = self.operand(inner)? else {
                    return None;
                };
                let (_, result) = deciding_result(self.tiler.graph.rules, term)?;
                Made::Step { step, index, vector: result.kind == Kind::Vgpr }
            }
            Term::Join(parts) => self.join(term, parts)?,
            Term::Word(first, inner) => {
                let whole = self.operand(inner)?;
                let vector = match whole {
                    Operand::Made(Made::Step { vector, .. }) => vector,
                    _ => self.bank == Bank::Lanes,
                };
                let piece = self.in_register(whole, self.bank)?;
                self.push(piece);
                self.step(Piece::Words { first, words: 1 }, vector)
            }
            _ => return None,
        };
        self.made.push((term, made));
        Some(Operand::Made(made))
    }

    fn join(&mut self, term: TermId, parts: &[TermId]) -> Option<Made> {
        let bank = match deciding_result(self.tiler.graph.rules, term) {
            Some((_, result)) if result.kind == Kind::Vgpr => Bank::Lanes,
            Some(_) => Bank::Wave,
            None => self.bank,
        };
        let mut pieces: SmallVec<[Piece; 4]> = SmallVec::new();
        for &part in parts {
            pieces.push(match self.operand(part)? {
                Operand::Const(value, bits) => {
                    let words = self.tiler.cover.words(bits);
                    self.cost += cost::MOVE * f32::from(words);
                    self.tiler.cover.constant(value, words)
                }
                other => {
                    self.cost += cost::JOIN_PART;
                    self.in_register(other, bank)?
                }
            });
        }
        self.tiler.cover.pieces.extend(pieces);
        Some(self.step(Piece::Join { parts: parts.len() as u8, bank }, bank == Bank::Lanes))
    }

    /// An operand as a register; fails for a divergent value in a scalar one.
    #[inline]
    fn in_register(&mut self, operand: Operand, bank: Bank) -> Option<Piece> {
        let item = match operand {
            Operand::Made(Made::Step { step, index, .. }) => {
                return Some(Piece::Result { step, index });
            }
            Operand::Made(Made::Other(piece)) => return Some(piece),
            Operand::Item(item) => item,
            Operand::Const(value, bits) => {
                let class =
                    self.tiler.graph.constant(if bits == 1 { value & 1 } else { value }, bits);
                self.tiler.item(class)
            }
        };
        let possible = bank == Bank::Lanes || !self.tiler.cover.items[item as usize].divergent;
        if !possible {
            return self.refuse(|| {
                "an operand differs between lanes, where its code needs a scalar".to_owned()
            });
        }
        Some(Piece::Slot(Slot::new(item, bank)))
    }

    /// A float source, looking through the negation or absolute value that a modifier can do.
    fn float_source(
        &mut self,
        opcode: Opcode,
        term: TermId,
        bit: u8,
        modifiers: &mut Modifiers,
    ) -> Operand {
        let class = self.class_of(term);
        let target = self.tiler.target;
        let fits = || Field::Abs.range(opcode, target).is_some_and(|it| *it.end() as u8 & bit != 0);
        let Some((inner, neg, abs)) = self.tiler.modified(class, fits) else {
            return self.of_class(class);
        };
        if modifiers.abs & bit == 0 {
            modifiers.neg ^= if neg { bit } else { 0 };
            modifiers.abs |= if abs { bit } else { 0 };
        }
        self.of_class(inner)
    }

    fn instruction(
        &mut self,
        opcode: Opcode,
        terms: &[TermId],
        mut fields: Modifiers,
    ) -> Option<Made> {
        let (def, target, rules) = (opcode.def(), self.tiler.target, self.tiler.graph.rules);
        let mut operands = [Operand::Item(0); MAX_OPERANDS];
        let mut given = [Given::Off; MAX_OPERANDS];
        for (index, (&term, source)) in terms.iter().zip(def.sources).enumerate() {
            // A lane that DPP fills with zero would have that negated too.
            let is_moved = index == 0 && fields.dpp_ctrl.is_some();
            let is_single =
                source.number == Number::Mixed && fields.op_sel_hi.unwrap_or(0) >> index & 1 == 0;
            let may_modify = (source.number == Number::Float || is_single)
                && !is_moved
                && rules.bits(term) == source.bits
                && fields.src_sel == Modifiers::NONE.src_sel
                && !is_code(rules.term(term));
            operands[index] = match may_modify {
                true => self.float_source(opcode, term, 1 << index, &mut fields),
                false => self.operand(term)?,
            };
            given[index] = self.given(operands[index]);
        }
        let (operands, given) = (&operands[..terms.len()], &given[..terms.len()]);
        let banks = self.tiler.bus.assign(opcode, given, &fields, self.variant);
        self.choices = (self.choices.0.max(banks.choices.into()), self.choices.1 || banks.variable);
        let Some(encoding) = banks.encoding else {
            return self.refuse(|| {
                format!(
                    "no encoding of `{opcode}` has these modifiers with these banks and constants"
                )
            });
        };
        let first = self.tiler.cover.pieces.len();
        for (index, (&operand, slot)) in operands.iter().zip(def.sources).enumerate() {
            if slot.kind == Kind::Scc {
                match operand {
                    Operand::Made(Made::Step { step, .. })
                        if self.last_scc_writer != Some(step) =>
                    {
                        return self
                            .refuse(|| "its code overwrites SCC before that is read".to_owned());
                    }
                    Operand::Made(_) => {}
                    // The condition is computed just here, over any earlier one.
                    _ => self.last_scc_writer = None,
                }
            }
            let mask = slot.kind != Kind::Scc && self.width(operand) == Some(1);
            if mask && slot.dwords(target) != target.mask_dwords() && slot.bits != 1 {
                return self.refuse(|| "its lane mask is for another size of wave".to_owned());
            }
            let piece = match banks.source(index, given[index]) {
                Source::Const(value) => self.tiler.cover.constant(value, slot.dwords(target)),
                Source::Vgpr => self.in_register(operand, Bank::Lanes)?,
                _ => self.in_register(operand, if mask { Bank::Lanes } else { Bank::Wave })?,
            };
            self.push(piece);
        }
        let stated = opcode;
        let opcode = match def.commuted {
            Some(_) if encoding.1 && fields.dpp_ctrl.is_some() => return None,
            Some(commuted) if encoding.1 => {
                self.tiler.cover.pieces.swap(first, first + 1);
                fields = fields.commuted();
                commuted
            }
            _ => opcode,
        };
        let cover = &mut self.tiler.cover;
        let mut modifiers = 0;
        if fields != Modifiers::NONE {
            modifiers = cover.modifiers.len() as u32;
            cover.modifiers.push(fields);
        }
        let cycles = rules.cost(stated.index() as u16).unwrap_or_else(|| target.cycles(def).into());
        self.cost += cost::instruction(def, cycles, encoding.0.bytes);
        if def.results.iter().any(|result| result.kind == Kind::Scc) {
            self.last_scc_writer = Some(self.steps);
        }
        let vector = def.results.first().is_some_and(|result| result.kind == Kind::Vgpr);
        Some(self.step(Piece::Instruction { opcode, modifiers }, vector))
    }

    fn given(&self, operand: Operand) -> Given {
        match operand {
            Operand::Made(Made::Other(Piece::Off)) => Given::Off,
            Operand::Made(Made::Step { vector: true, .. }) => Given::Vector,
            Operand::Made(_) => Given::Scalar,
            Operand::Const(value, bits) => Given::Const { value, condition: bits == 1 },
            Operand::Item(item) => {
                let known = &self.tiler.cover.items[item as usize];
                Given::Item { item, uniform: !known.divergent, condition: known.bits == 1 }
            }
        }
    }

    fn width(&self, operand: Operand) -> Option<u16> {
        match operand {
            Operand::Item(item) => Some(self.tiler.cover.items[item as usize].bits),
            Operand::Const(_, bits) => Some(bits),
            Operand::Made(_) => None,
        }
    }
}
