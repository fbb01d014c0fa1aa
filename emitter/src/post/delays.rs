//! Tells RDNA 3 and 4 which vector instructions read a result that is not ready, with `s_delay_alu`.
//!
//! Without the hint the instruction stalls in the pipe, and holds other waves up. It is never needed
//! for a right result.

use egisel_isa::{Feature, Flags, Inst, Target, Unit, op};

use crate::line::{Line, Lines, insert_lines};

/// What a hint can wait for: so many instructions back in one pipe.
struct Pipe {
    /// The hint for the pipe's last instruction. Those for earlier ones follow it.
    first_hint: i32,
    depth: usize,
    /// In instructions issued.
    latency: usize,
}

const VECTOR: Pipe = Pipe { first_hint: 1, depth: 4, latency: 5 };
const TRANSCENDENTAL: Pipe = Pipe { first_hint: 5, depth: 3, latency: 10 };
const SCALAR: Pipe = Pipe { first_hint: 9, depth: 1, latency: 2 };
const PIPES: [Pipe; 3] = [TRANSCENDENTAL, VECTOR, SCALAR];

/// One `s_delay_alu` has room for a second hint, for an instruction at most this far after the first.
const FURTHEST_SECOND: usize = 5;

fn pipe_of(inst: &Inst) -> Option<usize> {
    match inst.def().unit() {
        Unit::Valu => Some(usize::from(!inst.def().has(Flags::TRANSCENDENTAL))),
        Unit::Salu => Some(2),
        _ => None,
    }
}

fn reads_result(reader: &Inst, writer: &Inst) -> bool {
    let reads = |half: &Inst| {
        half.sources()
            .iter()
            .any(|source| writer.results().iter().any(|result| result.overlaps(*source)))
    };
    reader.halves().map_or_else(|| reads(reader), |halves| halves.iter().any(reads))
}

pub fn insert(blocks: &mut [Lines], target: &Target) {
    if target.has(Feature::Gfx11Insts) {
        blocks.iter_mut().for_each(insert_in);
    }
}

fn insert_in(block: &mut Lines) {
    let mut hints: Vec<(u32, Line)> = Vec::new();
    // By pipe, the positions of the instructions that may still be running.
    let mut running: [Vec<usize>; 3] = Default::default();
    for (position, Line { inst, .. }) in block.iter().enumerate() {
        match inst.def().unit() {
            // These wait for the vector ALU by themselves.
            Unit::Vmem | Unit::Lds | Unit::Export => running.iter_mut().for_each(Vec::clear),
            Unit::Valu => {
                for (pipe, running) in PIPES.iter().zip(&mut running) {
                    let mut recent = running
                        .iter()
                        .rev()
                        .take(pipe.depth)
                        .take_while(|&&at| position - at < pipe.latency);
                    if let Some(back) = recent.position(|&at| reads_result(inst, &block[at].inst)) {
                        add(&mut hints, position, pipe.first_hint + back as i32);
                        running.drain(..running.len() - back);
                    }
                }
            }
            _ => {}
        }
        pipe_of(inst).inspect(|&pipe| running[pipe].push(position));
    }
    insert_lines(block, &hints);
}

/// An instruction has at most two hints, and one `s_delay_alu` replaces any that is pending.
fn add(hints: &mut Vec<(u32, Line)>, position: usize, hint: i32) {
    let Some((at, last)) = hints.last_mut() else {
        return hints.push((position as u32, Line::plain(Inst::immediate(op::S_DELAY_ALU, hint))));
    };
    let (operand, distance) = (&mut last.inst.modifiers.offset, position - *at as usize);
    if *operand >> 7 == 0 && distance <= FURTHEST_SECOND {
        *operand |= hint << 7 | (distance as i32) << 4;
    } else if distance > (*operand >> 4 & 7) as usize {
        hints.push((position as u32, Line::plain(Inst::immediate(op::S_DELAY_ALU, hint))));
    }
}
