//! From an instruction to its bytes.

use crate::constant::LITERAL_CODE;
use crate::layout::{Lacks, Layout, Part};
use crate::modifiers::half_bit;
use crate::{Feature, Field, Form, Illegal, Inst, Kind, Operand, Reg, Slot, Target, op, variant};

impl Inst {
    /// Appends its shortest encoding. A literal is always the last four bytes.
    pub fn encode(&self, target: &Target, out: &mut Vec<u8>) -> Result<(), Illegal> {
        let (def, (form, bytes)) = (self.def(), self.form(target)?);
        let holds = |layout: &&Layout| {
            layout.suits(def, target)
                && match layout.lacks {
                    Lacks::Nothing => true,
                    Lacks::Offset => self.modifiers.offset == 0,
                    Lacks::NamedMask => self.operands[0].reg() == Some(def.implied_mask(target)),
                }
        };
        let layout = target.layouts_of(def.format_on(target), form).find(holds);
        let layout =
            layout.filter(|_| def.variant & variant::PSEUDO == 0).ok_or(Illegal::Combination)?;
        let parts = Parts::new(self, target, form);
        let mut words = 0;
        for &group in layout.groups {
            for field in group {
                // Most fields hold zero, whether the instruction has them or not.
                let value = parts.value(field.part, layout);
                if value != 0 && field.when.is_none_or(|when| when(def, target)) {
                    words |= field.pack(value);
                }
            }
        }
        let end = out.len() + usize::from(bytes);
        let further = self.further_address(target);
        let start = out.len();
        out.extend_from_slice(&words.to_le_bytes());
        out.truncate(start + 4 * usize::from(layout.dwords));
        match further {
            [] => out.extend_from_slice(&parts.literal.to_le_bytes()),
            further => out.extend_from_slice(further),
        }
        out.resize(end, 0);
        Ok(())
    }
}

/// An instruction as the numbers that its fields hold.
struct Parts<'a> {
    target: &'a Target,
    inst: &'a Inst,
    /// By slot: the operand's nine bits, and whether it is an AGPR.
    codes: [Option<(u16, bool)>; Slot::ALL.len()],
    literal: u32,
}

impl<'a> Parts<'a> {
    fn new(inst: &'a Inst, target: &'a Target, form: Form) -> Parts<'a> {
        let literal = if inst.opcode == op::V_DUAL { inst.modifiers.offset as u32 } else { 0 };
        let mut parts = Parts { target, inst, codes: [None; Slot::ALL.len()], literal };
        let high_halves =
            if form.is_long() || form == Form::Plain { 0 } else { inst.modifiers.op_sel };
        let (results, sources) = (inst.def().results, inst.def().sources);
        for (index, &operand) in inst.named().iter().enumerate() {
            let def = results.get(index).unwrap_or_else(|| &sources[index - results.len()]);
            let mut literal = |dword| {
                parts.literal = dword;
                LITERAL_CODE
            };
            let code = match operand {
                Operand::Reg(reg, _)
                    if high_halves != 0
                        && half_bit(def.slot).is_some_and(|bit| high_halves >> bit & 1 != 0) =>
                {
                    target.code_of(reg) | 128
                }
                Operand::Reg(reg, _) => target.code_of(reg),
                Operand::Const(_)
                    if def.slot == Slot::Soffset && target.has(Feature::Gfx12Insts) =>
                {
                    target.code_of(Reg::NULL)
                }
                Operand::Nsa(address) => target.code_of(Reg::vgpr(address.numbers()[0].into())),
                Operand::Const(value) => match def.inline_code(value) {
                    Some(code) if def.kind != Kind::Literal => code,
                    _ => literal(def.literal_for(value).expect("the legality test passed it")),
                },
                Operand::Literal(dword) => literal(dword),
                Operand::Off => continue,
            };
            parts.codes[def.slot as usize] = Some((code, operand.reg().is_some_and(Reg::is_agpr)));
        }
        parts
    }

    #[inline(always)]
    fn value(&self, part: Part, layout: &Layout) -> u32 {
        let (def, modifiers) = (self.inst.def(), &self.inst.modifiers);
        let first = |slots: &[Slot]| slots.iter().find_map(|&slot| self.codes[slot as usize]);
        match part {
            Part::Op if modifiers.switches != 0 && modifiers.is(Field::G16) => {
                let (code, codes) = (def.code_on(self.target), self.target.narrow_gradient_codes());
                codes.iter().find(|row| row.0 == code).map_or(code, |row| row.1)
            }
            Part::AddressWord(word) => {
                self.inst.operand(Slot::Addr).registers().nth(word).unwrap_or(0) as u32
            }
            Part::Op => layout.first_op + def.code_on(self.target),
            Part::Operand(slots) => first(slots).map_or(0, |(code, _)| code.into()),
            Part::IsScalar(slot) => first(&[slot]).is_some_and(|(code, _)| code < 256).into(),
            Part::IsAgpr(slots) => first(slots).is_some_and(|(_, is_agpr)| is_agpr).into(),
            Part::Modifier(Field::OpSelHi) => {
                (modifiers.op_sel_hi_of(def) | def.absent_sources()).into()
            }
            Part::Modifier(field) => modifiers.get(field) as u32,
            Part::GlcOrReturn if !def.is_atomic() => modifiers.glc.into(),
            // A compressed export has two sources, each of which fills two channels.
            Part::Channels => {
                let source = |channel: usize| Slot::SOURCES[channel >> modifiers.get(Field::Compr)];
                (0..4)
                    .filter(|&channel| first(&[source(channel)]).is_some())
                    .map(|channel| 1 << channel)
                    .sum()
            }
            Part::NsaWords => self.inst.further_address(self.target).len().div_ceil(4) as u32,
            _ => part.of_shape(def).unwrap_or(0),
        }
    }
}
