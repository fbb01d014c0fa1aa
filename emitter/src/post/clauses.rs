//! Marks each run of like memory instructions as a clause, which other waves do not interrupt.

use egisel_isa::{Access, Feature, Format, Inst, Slot, Target, op};

use crate::line::{Line, Lines, insert_lines};

/// Longer ones are allowed, but RDNA 3 has a fault with them.
const LONGEST: usize = 32;

/// What the instructions of one clause must have in common.
fn kind(line: &Line) -> Option<(Format, Access, bool)> {
    let def = line.inst.def();
    let format = match def.format {
        Format::Global | Format::Scratch | Format::Mubuf | Format::Mtbuf => Format::Global,
        Format::Flat | Format::Mimg | Format::Smem => def.format,
        _ => return None,
    };
    Some((format, def.memory?.access, def.source_index(Slot::Sampler).is_some()))
}

pub fn insert(blocks: &mut [Lines], target: &Target) {
    // Clauses do not nest, and inline assembly may have its own.
    if !target.has(Feature::Gfx11Insts)
        || blocks.iter().flatten().any(|line| line.inst.opcode == op::S_CLAUSE)
    {
        return;
    }
    for block in blocks {
        let (mut marks, mut start) = (Vec::new(), 0);
        for run in block
            .chunk_by(|a, b| kind(a).is_some() && kind(a) == kind(b))
            .flat_map(|run| run.chunks(LONGEST))
        {
            if run.len() > 1 {
                marks.push((
                    start,
                    Line::plain(Inst::immediate(op::S_CLAUSE, run.len() as i32 - 1)),
                ));
            }
            start += run.len() as u32;
        }
        insert_lines(block, &marks);
    }
}
