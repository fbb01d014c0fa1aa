//! Turns one match of a `select` or `refine` rule into tiles.
//!
//! A rule names instructions, and says nothing of where their operands are. An operand that may be
//! in either bank gives the tile variants, since a vector instruction reads only so many scalars.
//! Whether an instruction can be encoded, on this target and with these operands, is asked of its
//! definition; a variant that cannot is dropped.

use egg::Id;
use egisel_isa::{Field, Kind, MAX_OPERANDS, Modifiers, Number, Opcode, OperandDef, Source};
use egisel_rule_lang::{Modifier, Term, TermId};
use smallvec::SmallVec;

use crate::constant_bus::{Given, Variant};
use crate::cost;
use crate::cover::{Bank, Origin, Piece, Slot};
use crate::egraph::Known;
use crate::matcher::{Match, compute};
use crate::roles::deciding_result;
use crate::tiling::Tiler;

/// One tile in the making.
struct Encoder<'t, 'a, 'g> {
    tiler: &'t mut Tiler<'a, 'g>,
    found: &'t Match,
    class: Id,
    /// The bank of joins and copies that no instruction decides.
    bank: Bank,
    variant: Variant,
    made: SmallVec<[(TermId, Given); 4]>,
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

    fn step(&mut self, piece: Piece, vector: bool) -> Given {
        self.push(piece);
        self.steps += 1;
        Given::Result { step: self.steps - 1, index: 0, vector }
    }

    #[inline]
    fn whole(&mut self, result: TermId, slot: Slot) -> Option<()> {
        let bits = self.tiler.cover.item(slot).bits;
        let value = match self.tiler.graph.rules.term(result) {
            Term::Inst { opcode, operands, modifiers } => {
                self.instruction(opcode, operands, modifiers)?
            }
            _ => self.operand(result)?,
        };
        if let Given::Result { step, index, .. } = value {
            if (bits, self.bank) == (1, Bank::Wave) && self.last_scc_writer != Some(step) {
                return self.refuse(|| "its code overwrites SCC before that is read".to_owned());
            }
            if index > 0 && self.bank == Bank::Lanes {
                self.cost *= cost::SECOND_RESULT;
            }
        }
        if (bits, self.bank) == (1, Bank::Lanes)
            && let Some((_, mask)) = deciding_result(self.tiler.graph.rules, result)
            && mask.dwords(self.tiler.target) != self.tiler.target.mask_dwords()
        {
            return self.refuse(|| "its lane mask is for another size of wave".to_owned());
        }
        if bits != 0 {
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

    fn constant(&self, value: u64, bits: u16) -> Given {
        Given::Const { value: self.tiler.cover.register_value(value, bits), bits }
    }

    #[inline]
    fn of_class(&mut self, class: Id) -> Given {
        let data = self.tiler.graph.classes.data(class);
        if let Some(value) = data.known.constant() {
            return self.constant(value, data.bits);
        }
        let item = data.item.unwrap_or_else(|| self.tiler.item(class));
        let known = &self.tiler.cover.items[item as usize];
        Given::Item { item, uniform: !known.divergent, condition: known.bits == 1 }
    }

    #[inline(always)]
    fn operand(&mut self, term: TermId) -> Option<Given> {
        match self.tiler.graph.rules.variable(term) {
            Some(slot) => Some(self.of_class(self.found.bindings.get(slot))),
            None => self.compound(term),
        }
    }

    #[inline(never)]
    fn compound(&mut self, term: TermId) -> Option<Given> {
        let rules = self.tiler.graph.rules;
        let made = match rules.term(term) {
            Term::Literal(value) => return Some(self.constant(value, rules.bits(term))),
            Term::Computed(expression) => {
                let value = compute(&self.tiler.graph.classes, expression, &self.found.bindings);
                return Some(self.constant(value, rules.bits(term)));
            }
            Term::Var(_) | Term::Op { .. } => {
                let class = self.class_of(term);
                return Some(self.of_class(class));
            }
            Term::Off => return Some(Given::Off),
            Term::Exec => return Some(Given::Exec),
            _ if let Some(known) = self.made.iter().find(|known| known.0 == term) => {
                return Some(known.1);
            }
            Term::Inst { opcode, operands, modifiers } => {
                self.instruction(opcode, operands, modifiers)?
            }
            Term::Result(index, inner) => {
                let Given::Result { step, .. } = self.operand(inner)? else { return None };
                let (_, result) = deciding_result(rules, term)?;
                Given::Result { step, index, vector: result.kind == Kind::Vgpr }
            }
            Term::Join(parts) => self.join(term, parts)?,
            Term::Word(first, inner) => {
                let whole = self.operand(inner)?;
                let vector = match whole {
                    Given::Result { vector, .. } => vector,
                    _ => self.bank == Bank::Lanes,
                };
                let piece = self.in_register(whole, self.bank)?;
                self.push(piece);
                self.step(Piece::Words { first, words: 1 }, vector)
            }
            _ => return None,
        };
        self.made.push((term, made));
        Some(made)
    }

    /// The fields that a rule sets, if it changes any.
    fn fields(
        &mut self,
        opcode: Opcode,
        modifiers: &[Modifier],
        fields: &mut Option<Modifiers>,
    ) -> Option<()> {
        for modifier in modifiers {
            let field = Field::ALL[modifier.field as usize];
            let value =
                compute(&self.tiler.graph.classes, modifier.value, &self.found.bindings) as i64;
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
                fields.get_or_insert_default().set(field, value);
            }
        }
        Some(())
    }

    fn join(&mut self, term: TermId, parts: &[TermId]) -> Option<Given> {
        let bank = match deciding_result(self.tiler.graph.rules, term) {
            Some((_, result)) if result.kind == Kind::Vgpr => Bank::Lanes,
            Some(_) => Bank::Wave,
            None => self.bank,
        };
        let mut pieces: SmallVec<[Piece; 4]> = SmallVec::new();
        for &part in parts {
            pieces.push(match self.operand(part)? {
                Given::Const { value, bits } => {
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
        self.tiler.cover.pieces.extend_from_slice(&pieces);
        Some(self.step(Piece::Join { parts: parts.len() as u8, bank }, bank == Bank::Lanes))
    }

    /// An operand as a register; fails for a divergent value in a scalar one.
    #[inline(always)]
    fn in_register(&mut self, operand: Given, bank: Bank) -> Option<Piece> {
        Some(match operand {
            Given::Item { item, uniform, .. } if uniform || bank == Bank::Lanes => {
                Piece::Slot(Slot::new(item, bank))
            }
            Given::Item { .. } => {
                return self.refuse(|| {
                    "an operand differs between lanes, where its code needs a scalar".to_owned()
                });
            }
            Given::Result { step, index, .. } => Piece::Result { step, index },
            Given::Off => Piece::Off,
            Given::Exec => Piece::Exec,
            Given::Const { value, bits } => {
                let class =
                    self.tiler.graph.constant(if bits == 1 { value & 1 } else { value }, bits);
                Piece::Slot(Slot::new(self.tiler.item(class), bank))
            }
        })
    }

    /// A source that may be a float, looking through the negation or absolute value that a modifier can do.
    fn float_source(
        &mut self,
        opcode: Opcode,
        index: usize,
        term: TermId,
        fields: &mut Option<Modifiers>,
    ) -> Option<Given> {
        let (rules, target, source) =
            (self.tiler.graph.rules, self.tiler.target, &opcode.def().sources[index]);
        let (known, bit) = (fields.as_ref().unwrap_or(&Modifiers::NONE), 1 << index);
        // A lane that DPP fills with zero would have that negated too.
        let is_moved = index == 0 && known.dpp_ctrl.is_some();
        let is_half = source.number == Number::Mixed && known.op_sel_hi.unwrap_or(0) & bit != 0;
        if is_moved
            || is_half
            || rules.bits(term) != source.bits
            || known.src_sel != Modifiers::NONE.src_sel
            || is_code(rules.term(term))
        {
            return self.operand(term);
        }
        let class = self.class_of(term);
        let fits = || Field::Abs.range(opcode, target).is_some_and(|it| *it.end() as u8 & bit != 0);
        let Some((inner, neg, abs)) = self.tiler.modified(class, fits) else {
            return Some(self.of_class(class));
        };
        let fields = fields.get_or_insert_default();
        if fields.abs & bit == 0 {
            fields.neg ^= if neg { bit } else { 0 };
            fields.abs |= if abs { bit } else { 0 };
        }
        Some(self.of_class(inner))
    }

    fn instruction(
        &mut self,
        stated: u16,
        terms: &[TermId],
        modifiers: &[Modifier],
    ) -> Option<Given> {
        let mut opcode = Opcode::from_index(stated.into());
        let (def, target, mut fields) = (opcode.def(), self.tiler.target, None);
        self.fields(opcode, modifiers, &mut fields)?;
        let operands = &mut [Given::Off; MAX_OPERANDS][..terms.len()];
        for (index, (operand, (&term, source))) in
            operands.iter_mut().zip(terms.iter().zip(def.sources)).enumerate()
        {
            *operand = match source.number {
                Number::Float | Number::Mixed => {
                    self.float_source(opcode, index, term, &mut fields)?
                }
                _ => self.operand(term)?,
            };
        }
        let banks = self.tiler.bus.assign(opcode, operands, fields.as_ref(), self.variant);
        self.choices = (self.choices.0.max(banks.choices.into()), self.choices.1 || banks.variable);
        let Some((fit, is_exchanged)) = banks.encoding else {
            return self.refuse(|| {
                format!(
                    "no encoding of `{opcode}` has these modifiers with these banks and constants"
                )
            });
        };
        let first = self.tiler.cover.pieces.len();
        for (index, (&operand, slot)) in operands.iter().zip(def.sources).enumerate() {
            let piece = match banks.source(index, operand) {
                Source::Vgpr => self.in_register(operand, Bank::Lanes)?,
                source => self.scalar_source(operand, slot, source)?,
            };
            self.push(piece);
        }
        if let Some(commuted) = def.commuted.filter(|_| is_exchanged) {
            if fields.is_some_and(|fields| fields.dpp_ctrl.is_some()) {
                return None;
            }
            self.tiler.cover.pieces.swap(first, first + 1);
            (opcode, fields) = (commuted, fields.map(Modifiers::commuted));
        }
        let all = &mut self.tiler.cover.modifiers;
        let modifiers = fields.map_or(0, |fields| {
            all.push(fields);
            all.len() as u32 - 1
        });
        let cycles =
            self.tiler.graph.rules.cost(stated).unwrap_or_else(|| target.cycles(def).into());
        self.cost += cost::instruction(def, cycles, fit.bytes);
        if def.results.iter().any(|result| result.kind == Kind::Scc) {
            self.last_scc_writer = Some(self.steps);
        }
        let vector = def.results.first().is_some_and(|result| result.kind == Kind::Vgpr);
        Some(self.step(Piece::Instruction { opcode, modifiers }, vector))
    }

    fn scalar_source(
        &mut self,
        operand: Given,
        slot: &OperandDef,
        source: Source,
    ) -> Option<Piece> {
        let target = self.tiler.target;
        if slot.kind == Kind::Scc {
            match operand {
                Given::Result { step, .. } if self.last_scc_writer != Some(step) => {
                    return self
                        .refuse(|| "its code overwrites SCC before that is read".to_owned());
                }
                // The condition is computed just here, over any earlier one.
                Given::Item { .. } | Given::Const { .. } => self.last_scc_writer = None,
                _ => {}
            }
        }
        let is_mask = slot.kind != Kind::Scc && operand.is_condition();
        if is_mask && slot.dwords(target) != target.mask_dwords() && slot.bits != 1 {
            return self.refuse(|| "its lane mask is for another size of wave".to_owned());
        }
        match source {
            Source::Const(value) => Some(self.tiler.cover.constant(value, slot.dwords(target))),
            _ => self.in_register(operand, if is_mask { Bank::Lanes } else { Bank::Wave }),
        }
    }
}
