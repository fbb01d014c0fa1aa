//! Removes the mask arithmetic that turns out not to matter once copies have vanished.
//!
//! Nested joins restore `exec` several times over, and the last join of a kernel need not restore
//! it at all. With those writes gone, the masks that were saved for them are dead too, and a
//! comparison that only narrows `exec` can write it directly. So can what is computed only for `m0`.

mod narrowing;

use egisel_isa::{Feature, Format, Inst, Operand, Reg, Target, Unit, op};

use crate::line::{Line, Lines, Tag};
use narrowing::Narrowing;

/// Scalar registers by number, with SCC in a place that no register has.
type SgprSet = u128;
const SCC: SgprSet = 1 << 125;
const EXEC: SgprSet = 3 << Reg::EXEC.0;
const VCC: SgprSet = 3 << Reg::VCC.0;
/// Memory instructions read `flat_scratch` without naming it.
const ALWAYS_LIVE: SgprSet = 3 << Reg::FLAT_SCRATCH.0;

/// How far a comparison is moved to meet the instruction that narrows `exec` by it.
const REACH: usize = 12;

#[derive(Clone, Copy, Default)]
struct Effect {
    reads: SgprSet,
    writes: SgprSet,
    removable: bool,
}

fn registers(operands: &[Operand]) -> SgprSet {
    operands.iter().fold(0, |set, operand| match *operand {
        Operand::SCC => set | SCC,
        Operand::Reg(Reg::NULL, _) => set,
        Operand::Reg(Reg(first @ ..128), words) => set | ((1 << words) - 1) << first,
        _ => set,
    })
}

fn effect(line: &Line, target: &Target) -> Effect {
    let mask = |register| registers(&[Operand::Reg(register, target.mask_dwords())]);
    let reading = |reads| Effect { reads, ..Effect::default() };
    let inst = &line.inst;
    match line.tag {
        Tag::Call(_) => reading(!(SCC | VCC)),
        Tag::Assembly(_) => reading(SgprSet::MAX),
        Tag::Address(_) => Effect { writes: registers(inst.results()) | SCC, ..Effect::default() },
        // A wide fence has cache operations, which are vector instructions.
        Tag::Fence(sync) if target.scope_rules(sync.scope).invalidate.is_empty() => reading(0),
        Tag::Fence(_) => reading(mask(Reg::EXEC)),
        _ if inst.opcode == op::S_SETPC_B64 => reading(!(SCC | VCC)),
        _ => {
            let def = inst.def();
            let exec = |condition: bool| if condition { mask(Reg::EXEC) } else { 0 };
            let is_limited = def.unit() == Unit::Lds && target.has(Feature::LdsNeedsM0);
            let limit = if is_limited { 1 << Reg::M0.0 } else { 0 };
            Effect {
                reads: registers(inst.sources()) | exec(def.reads_exec()) | limit,
                writes: registers(inst.results()) | exec(def.writes_exec()),
                removable: def.unit() == Unit::Salu
                    && (!def.has_side_effects() || without_save(inst).is_some()),
            }
        }
    }
}

impl Effect {
    fn is_dead(&self, live: SgprSet) -> bool {
        self.removable && self.writes & (live | ALWAYS_LIVE) == 0
    }

    fn live_before(&self, live: SgprSet) -> SgprSet {
        if self.is_dead(live) { live } else { live & !self.writes | self.reads }
    }
}

fn live_out(block: &Lines, live_in: &[SgprSet]) -> SgprSet {
    match block.last() {
        Some(line) if line.target().is_some() => {}
        Some(line) if line.ends_block() => return 0,
        // A shader's results go on to code that is not here.
        _ => return !SCC,
    }
    let targets = block.iter().rev().map_while(Line::target).map(|target| live_in[target as usize]);
    targets.fold(0, |live, more| live | more)
}

/// No block but the last may run off its end.
pub fn run(blocks: &mut [Lines], target: &Target) {
    let effects: Vec<Vec<Effect>> = blocks
        .iter()
        .map(|block| block.iter().map(|line| effect(line, target)).collect())
        .collect();
    let mut live_in = vec![0; blocks.len()];
    let mut seen: Vec<Option<SgprSet>> = vec![None; blocks.len()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (index, block) in blocks.iter().enumerate().rev() {
            let out = live_out(block, &live_in);
            if seen[index].replace(out) != Some(out) {
                live_in[index] =
                    effects[index].iter().rev().fold(out, |live, effect| effect.live_before(live));
                changed = true;
            }
        }
    }
    for (block, effects) in blocks.iter_mut().zip(effects) {
        let live = live_out(block, &live_in);
        sweep(block, effects, live, target);
    }
}

fn sweep(lines: &mut Lines, mut effects: Vec<Effect>, mut live: SgprSet, target: &Target) {
    let mut kept = vec![true; lines.len()];
    for index in (0..lines.len()).rev() {
        kept[index] &= !effects[index].is_dead(live);
        if !kept[index] {
            continue;
        }
        if let Some(from) = maker_for_m0(&lines[..=index], &effects, live) {
            (kept[index], lines[from].inst.operands[0]) = (false, Operand::M0);
            effects[from] = effect(&lines[from], target);
            continue;
        }
        if let Line { inst, tag: Tag::Plain } = &mut lines[index]
            && effects[index].writes & EXEC != 0
        {
            if registers(&inst.results()[..inst.results().len().min(1)]) & live == 0 {
                *inst = without_save(inst).unwrap_or(*inst);
                effects[index] = effect(&lines[index], target);
            }
            let window = index.saturating_sub(REACH)..index + 1;
            let (lines, effects) = (&mut lines[window.clone()], &mut effects[window.clone()]);
            if let Some(from) = Narrowing::at_end(lines, target)
                .and_then(|it| it.fuse(lines, effects, live, target))
            {
                (lines[from], effects[from]) = (
                    Line::plain(Inst::immediate(op::S_NOP, 0)),
                    Effect { removable: true, ..Effect::default() },
                );
            }
        }
        live = effects[index].live_before(live);
    }
    let mut kept = kept.into_iter();
    lines.retain(|_| kept.next().unwrap_or(true));
}

/// The line whose result the last one moves to `m0`, if nothing else reads that.
fn maker_for_m0(lines: &[Line], effects: &[Effect], live: SgprSet) -> Option<usize> {
    let [before @ .., Line { inst: copy, tag: Tag::Plain }] = lines else { return None };
    if copy.opcode != op::S_MOV_B32 || copy.operands[0] != Operand::M0 {
        return None;
    }
    let (moved, both) = (copy.operands[1], registers(&copy.operands[..2]));
    let touches = |&index: &usize| (effects[index].reads | effects[index].writes) & both != 0;
    let from = (0..before.len()).rev().take(REACH).find(touches)?;
    let (maker, def) = (&before[from], before[from].inst.def());
    let is_plain = maker.tag == Tag::Plain
        && def.format == Format::Sop2
        && def.sources.iter().all(|source| source.tied.is_none());
    (is_plain && maker.inst.operands[0] == moved && live & registers(&[moved]) == 0).then_some(from)
}

/// What a `saveexec` does to `exec`, alone.
fn without_save(inst: &Inst) -> Option<Inst> {
    let (opcode, words) = match inst.opcode {
        op::S_AND_SAVEEXEC_B64 => (op::S_AND_B64, 2),
        op::S_ANDN1_SAVEEXEC_B64 => (op::S_ANDN2_B64, 2),
        op::S_AND_SAVEEXEC_B32 => (op::S_AND_B32, 1),
        op::S_ANDN1_SAVEEXEC_B32 => (op::S_ANDN2_B32, 1),
        _ => return None,
    };
    let exec = Operand::Reg(Reg::EXEC, words);
    Some(Inst::new(opcode, &[exec, Operand::SCC], &[exec, inst.sources()[0]], inst.modifiers))
}
