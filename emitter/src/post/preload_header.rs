//! The 256 bytes at the start of a kernel with preloaded arguments. Firmware that preloads them
//! skips these, and older firmware runs them, so they load the same words.

use egisel_isa::{Events, Inst, Modifiers, Operand, Target, Wait, op};
use egisel_mir::info::Input;

use super::jumps::retarget;
use crate::code::Code;
use crate::convention::preload::LOADS;
use crate::line::{Line, Tag};

const HEADER_BYTES: u32 = 256;

pub fn insert(code: &mut Code, target: &Target) {
    let entry = code.entry;
    let places =
        [Input::KernargPointer, Input::ScalarParameter(0)].map(|input| entry.register(input));
    let ([Some(pointer), Some(first)], 1..) = (places, entry.preloaded) else { return };
    let (mut header, mut done) = (Vec::new(), 0);
    while done < entry.preloaded {
        let is_aligned = |order: &u32| (first + done).is_multiple_of(1 << order.min(&2));
        let order = (0..=(entry.preloaded - done).ilog2()).rfind(is_aligned).unwrap_or(0);
        let (words, offset) =
            (Operand::sgpr(first + done, 1 << order), Modifiers::offset(4 * i32::from(done)));
        header.push(Line::plain(Inst::new(
            LOADS[order as usize],
            &[words],
            &[Operand::sgpr(pointer, 2)],
            offset,
        )));
        done += 1 << order;
    }
    header.extend(Line::waits(target, Wait::for_all(target, Events::SCALAR), Tag::Plain));
    header.push(Line::branch(target, op::S_BRANCH, 1));
    let bytes: u32 = header.iter().filter_map(|line| line.inst.size(target).ok()).sum();
    header.extend((bytes..HEADER_BYTES).step_by(4).map(|_| Line::pseudo(Tag::Padding)));

    let moved: Vec<u32> = (1..=code.blocks.len() as u32).collect();
    code.blocks.iter_mut().for_each(|block| retarget(block, &moved));
    code.blocks.insert(0, header);
}
