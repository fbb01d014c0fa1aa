//! Joins nearby vector instructions into VOPD pairs, which issue as one.

use egisel_isa::{Flags, Inst, Operand, Target, Unit, Wait, op};

use crate::line::{Line, Lines, Tag};

/// How far an instruction is moved to meet its partner.
const REACH: usize = 12;

pub fn pair(blocks: &mut [Lines], target: &Target) {
    if target.has_dual_issue() {
        blocks.iter_mut().for_each(|block| pair_in(block, target));
    }
}

fn may_pair(line: &Line) -> bool {
    line.tag == Tag::Plain && line.inst.opcode.pairs() && line.inst.modifiers == Default::default()
}

fn pair_in(block: &mut Lines, target: &Target) {
    let mut lines: Vec<Option<Line>> = block.drain(..).map(Some).collect();
    for first in 0..lines.len() {
        let Some(Line { inst: earlier, .. }) = lines[first].filter(may_pair) else { continue };
        // Whether the earlier instruction could still go down to meet the later one.
        let mut can_sink = true;
        for second in (first + 1..lines.len()).take(REACH) {
            let Some(line) = lines[second] else { continue };
            if is_barrier(&line, target) {
                break;
            }
            if may_pair(&line)
                && let Some(both) = join(target, &earlier, &line.inst)
            {
                let passes = |other: &Line| {
                    Wait::of(target, &other.inst) == Wait::NONE
                        && is_independent(&other.inst, &line.inst)
                };
                let can_rise = lines[first + 1..second].iter().flatten().all(passes);
                if can_rise || can_sink {
                    (lines[first], lines[second]) = (None, None);
                    lines[if can_rise { first } else { second }] = Some(Line::plain(both));
                    break;
                }
            }
            can_sink &= is_independent(&earlier, &line.inst);
        }
    }
    block.extend(lines.into_iter().flatten());
}

/// Whether no vector instruction may move past it. One may sink past a wait.
fn is_barrier(line: &Line, target: &Target) -> bool {
    let def = line.inst.def();
    let is_wait = Wait::of(target, &line.inst) != Wait::NONE;
    !matches!(line.tag, Tag::Plain | Tag::Global | Tag::ReadsWritable | Tag::Relocated { .. })
        || line.inst.changes_exec()
        || (!is_wait
            && line.inst.opcode != op::V_DUAL
            && (def.unit() == Unit::Control || def.has(Flags::EFFECT)))
}

fn meet(written: &[Operand], others: &[Operand]) -> bool {
    written.iter().any(|result| others.iter().any(|other| result.overlaps(*other)))
}

fn is_independent(a: &Inst, b: &Inst) -> bool {
    match (a.halves(), b.halves()) {
        (Some(halves), _) => halves.iter().all(|half| is_independent(half, b)),
        (_, Some(_)) => is_independent(b, a),
        _ => !meet(a.results(), &b.operands) && !meet(b.results(), a.sources()),
    }
}

fn join(target: &Target, earlier: &Inst, later: &Inst) -> Option<Inst> {
    if meet(earlier.results(), &later.operands) {
        return None;
    }
    // The second half may overwrite what the first reads, unless that is a dot product.
    let overwrites = meet(later.results(), earlier.sources());
    if overwrites && earlier.def().has(Flags::DOT) {
        return None;
    }
    let spellings = |inst: &Inst| [Some(*inst), inst.commuted()].into_iter().flatten();
    let mut both = spellings(earlier).flat_map(|x| spellings(later).map(move |y| (x, y)));
    both.find_map(|(x, y)| {
        Inst::dual(target, &x, &y).or_else(|| Inst::dual(target, &y, &x).filter(|_| !overwrites))
    })
}
