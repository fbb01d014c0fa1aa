//! Brings far branches within reach.
//!
//! A branch reaches 128 KiB. A farther one becomes a computed jump, through two SGPRs that hold
//! nothing on any edge. Nor does SCC, which the sum clobbers.

use egisel_isa::{Inst, Modifiers, Opcode, Operand, Reg, Target, op};

use super::jumps::{opposite, retarget};
use crate::line::{Line, Lines, Tag};

/// A branch of this block and position, over this many bytes.
pub struct BranchSpan {
    pub place: (usize, usize),
    pub bytes: i64,
}

pub const REACH: i64 = 4 << 15;
/// Jumps take room, so the branches that are nearly out of reach go with those that are.
const NEARLY: i64 = REACH / 8 * 7;

/// Lengthens the far ones among `branches`, which are in order.
pub fn lengthen(blocks: &mut Vec<Lines>, branches: &[BranchSpan], pair: Reg, target: &Target) {
    let mut far = branches.iter().filter(|span| span.bytes.abs() > NEARLY).peekable();
    let mut new_index = Vec::with_capacity(blocks.len());
    let mut pieces: Vec<Lines> = Vec::with_capacity(blocks.len());
    // The opposite branches, by piece and position. Each goes to the next piece.
    let mut skips = Vec::new();
    for (index, block) in blocks.drain(..).enumerate() {
        new_index.push(pieces.len() as u32);
        if far.peek().is_none_or(|span| span.place.0 != index) {
            pieces.push(block);
            continue;
        }
        let mut piece = Vec::new();
        for (position, line) in block.into_iter().enumerate() {
            let span = far.next_if(|span| span.place == (index, position));
            let (Some(span), Some(destination)) = (span, line.target()) else {
                piece.push(line);
                continue;
            };
            let jump = Line::program_counter(target, pair).chain(computed_jump(
                destination,
                span.bytes < 0,
                pair,
            ));
            if let Some(opcode) = opposite(line.inst.opcode) {
                skips.push((pieces.len(), piece.len()));
                piece.push(Line::plain(Inst { opcode, ..line.inst }));
                piece.extend(jump);
                piece.shrink_to_fit();
                pieces.push(std::mem::take(&mut piece));
            } else {
                piece.extend(jump);
            }
        }
        pieces.push(piece);
    }
    pieces.iter_mut().for_each(|block| retarget(block, &new_index));
    for (piece, position) in skips {
        pieces[piece][position].tag = Tag::Branch(piece as u32 + 1);
    }
    *blocks = pieces;
}

fn computed_jump(destination: u32, is_backward: bool, pair: Reg) -> [Line; 3] {
    let [both, low, high] =
        [(pair, 2), (pair, 1), (pair.plus(1), 1)].map(|(reg, words)| Operand::Reg(reg, words));
    let line = |opcode: Opcode, results: &[Operand], sources: &[Operand], tag| Line {
        inst: Inst::new(opcode, results, sources, Modifiers::NONE),
        tag,
    };
    let sign = Operand::Const(if is_backward { u32::MAX.into() } else { 0 });
    let distance = Tag::Distance { block: destination, gap: 0 };
    [
        line(op::S_ADD_U32, &[low, Operand::SCC], &[low, Operand::Literal(0)], distance),
        line(op::S_ADDC_U32, &[high, Operand::SCC], &[high, sign, Operand::SCC], Tag::Plain),
        line(op::S_SETPC_B64, &[], &[both], Tag::Jump(destination)),
    ]
}
