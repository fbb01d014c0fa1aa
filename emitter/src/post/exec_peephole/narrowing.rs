//! Has comparisons narrow `exec` by themselves, as `v_cmpx`: a lone one, or each of a conjunction.

use egisel_isa::{Feature, Format, Inst, Modifiers, Operand, Reg, Relation, Target};

use super::{EXEC, Effect, SCC, SgprSet, effect, registers};
use crate::line::Line;
use crate::lir::MaskOps;

/// An instruction that turns off the lanes that are not in a mask or, if it is inverted, that are.
#[derive(Clone, Copy)]
pub struct Narrowing {
    inst: Inst,
    mask: Operand,
    is_inverted: bool,
    /// Where it leaves the old `exec`.
    saved: Option<Operand>,
}

/// The last line to write or read a mask, unless a later one writes `exec`.
fn last_use(effects: &[Effect], mask: Operand) -> Option<usize> {
    let mask = registers(&[mask]);
    effects.iter().rposition(|it| it.writes & (mask | EXEC) != 0 || it.reads & mask & !EXEC != 0)
}

fn overwrites(lines: &[Line], operands: &[Operand]) -> bool {
    let meets = |result: &Operand| operands.iter().any(|operand| operand.overlaps(*result));
    lines.iter().any(|line| line.ordinary().is_none_or(|inst| inst.results().iter().any(meets)))
}

impl Narrowing {
    pub fn at_end(lines: &[Line], target: &Target) -> Option<Narrowing> {
        let (inst, ops) = (lines.last()?.inst, MaskOps::of(target.mask_dwords()));
        let saved = Some(inst.operands[0]);
        let (mask, is_inverted, saved) = match (inst.opcode, inst.sources()) {
            // There, a `v_cmpx` would nearly always need another instruction before it.
            _ if target.has(Feature::Gfx101Hazards) => return None,
            (opcode, &[mask]) if opcode == ops.mov => (mask, false, None),
            (opcode, &[Operand::Reg(Reg::EXEC, _), mask]) if opcode == ops.and => {
                (mask, false, None)
            }
            (opcode, &[Operand::Reg(Reg::EXEC, _), mask]) if opcode == ops.and_not => {
                (mask, true, None)
            }
            (opcode, &[mask, ..]) if opcode == ops.save_and => (mask, false, saved),
            (opcode, &[mask, ..]) if opcode == ops.save_and_not => (mask, true, saved),
            _ => return None,
        };
        Some(Narrowing { inst, mask, is_inverted, saved })
    }

    /// Makes the last line a `v_cmpx`, and says which comparison is left over. `live` holds after it.
    pub fn fuse(
        self,
        lines: &mut [Line],
        effects: &mut [Effect],
        live: SgprSet,
        target: &Target,
    ) -> Option<usize> {
        let last = lines.len() - 1;
        let maker = last_use(&effects[..last], self.mask).filter(|_| live & SCC == 0)?;
        let inst = *lines[maker].ordinary().filter(|it| it.operands[0] == self.mask)?;
        let ops = MaskOps::of(target.mask_dwords());
        let (compare, fused) = if inst.opcode == if self.is_inverted { ops.or } else { ops.and } {
            let (compare, fused, rest) = self.split(lines, effects, maker, live, target)?;
            lines[maker..last].rotate_left(1);
            effects[maker..last].rotate_left(1);
            lines[last - 1] = Line::plain(rest);
            effects[last - 1] = effect(&lines[last - 1], target);
            (compare, fused)
        } else {
            let is_kept = !self.is_inverted && !target.has(Feature::NoSdstCmpx);
            let is_free =
                self.saved.is_none() && (is_kept || live & registers(&[self.mask]) & !EXEC == 0);
            (maker, self.as_cmpx(&lines[maker..last], self.mask, target).filter(|_| is_free)?)
        };
        lines[last] = Line::plain(fused);
        effects[last] = effect(&lines[last], target);
        Some(compare)
    }

    /// Where the mask joins a comparison to another mask: that comparison's line, its `v_cmpx`, and
    /// what narrows `exec` by the other before that.
    fn split(
        self,
        lines: &[Line],
        effects: &[Effect],
        join: usize,
        live: SgprSet,
        target: &Target,
    ) -> Option<(usize, Inst, Inst)> {
        let (last, &[a, b]) = (lines.len() - 1, lines[join].inst.sources()) else { return None };
        let saved = self.saved.as_slice();
        let read_later =
            effects[join + 1..last].iter().fold(live & !registers(saved), |set, it| set | it.reads);
        if read_later & (registers(&[self.mask]) | SCC) != 0
            || a.overlaps(b)
            || overwrites(&lines[join + 1..last], &[a, b])
        {
            return None;
        }
        [(a, b), (b, a)].into_iter().find_map(|(own, other)| {
            let is_free =
                (read_later | live | EXEC) & registers(&[own]) == 0 && other.reg().is_some();
            let compare = last_use(&effects[..join], own).filter(|_| is_free)?;
            let fused = self.as_cmpx(&lines[compare..last], own, target)?;
            let is_lost = |source: &Operand| {
                saved.iter().any(|it| it.overlaps(*source)) || registers(&[*source]) & EXEC != 0
            };
            // DPP would find fewer lanes to read.
            (fused.modifiers.dpp_ctrl.is_none() && !fused.sources().iter().any(is_lost))
                .then(|| (compare, fused, self.by(other, target)))
        })
    }

    /// The same narrowing by another mask, which may hold lanes that are off.
    fn by(self, mask: Operand, target: &Target) -> Inst {
        let mut inst = self.inst;
        if self.saved.is_some() {
            inst.operands[self.inst.results().len()] = mask;
            return inst;
        }
        let (ops, exec) = (MaskOps::of(target.mask_dwords()), self.inst.operands[0]);
        let opcode = if self.is_inverted { ops.and_not } else { ops.and };
        Inst::new(opcode, &[exec, Operand::SCC], &[exec, mask], Modifiers::NONE)
    }

    /// The first line as a `v_cmpx` that follows the others, if it is a comparison that makes `mask`.
    fn as_cmpx(self, lines: &[Line], mask: Operand, target: &Target) -> Option<Inst> {
        let compare = lines[0]
            .ordinary()
            .filter(|it| it.def().format == Format::Vopc && it.results() == [mask])?;
        if compare.def().writes_exec() || overwrites(&lines[1..], compare.sources()) {
            return None;
        }
        let opcode = if self.is_inverted {
            compare.opcode.related(Relation::Negated)?
        } else {
            compare.opcode
        };
        let mut fused = Inst { opcode: opcode.related(Relation::WritingExec)?, ..*compare };
        if target.has(Feature::NoSdstCmpx) {
            fused.operands[0] = Operand::Reg(Reg::EXEC, target.mask_dwords());
        }
        Some(fused)
    }
}
