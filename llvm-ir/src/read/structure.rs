//! Checks that a function is in SSA form: its phis match its edges, and definitions dominate uses.

use crate::dominance::{Dominance, Predecessors};
use crate::{BlockId, Error, Function, Inst, Op, Result, Value};

pub fn check(function: &Function) -> Result<()> {
    let predecessors = Predecessors::new(function);
    if let Some(&from) = predecessors.of(BlockId::ENTRY).first() {
        let pos = function.inst(function.block(from).terminator()).pos;
        return Err(Error::new(pos, "nothing may branch to the entry block"));
    }
    let dominance = Dominance::new(function, &predecessors);
    let ids = (0..function.blocks.len() as u32).map(BlockId);
    let mut block_of = Vec::with_capacity(function.insts.len());
    for block in ids.clone() {
        block_of.resize(function.block(block).insts.end as usize, block);
    }
    let undominated = |inst: &Inst, index: usize| {
        let message = format!("operand {} is not defined on every path to this use", index + 1);
        Err(Error::new(inst.pos, message))
    };

    let mut incoming = Vec::new();
    for block in ids {
        let (mut in_phis, reachable) = (true, dominance.is_reachable(block));
        for id in function.block(block).inst_ids() {
            let inst = function.inst(id);
            let is_phi = matches!(inst.op, Op::Phi(_));
            in_phis &= is_phi;
            if is_phi {
                if !in_phis {
                    return Err(Error::new(
                        inst.pos,
                        "a phi must come before its block's other instructions",
                    ));
                }
                check_phi(function, inst, predecessors.of(block), &mut incoming)?;
            }
            for (index, operand) in function.operands(inst).iter().enumerate() {
                let Value::Inst(definition) = *operand else { continue };
                let home = block_of[definition.index()];
                let ok = match is_phi {
                    true => dominance.dominates(home, function.targets(inst)[index]),
                    false if home == block => definition < id || !reachable,
                    false => dominance.dominates(home, block),
                };
                if !ok {
                    return undominated(inst, index);
                }
            }
        }
    }
    Ok(())
}

fn check_phi(
    function: &Function,
    phi: &Inst,
    predecessors: &[BlockId],
    incoming: &mut Vec<(BlockId, Value)>,
) -> Result<()> {
    incoming.clear();
    incoming
        .extend(function.targets(phi).iter().copied().zip(function.operands(phi).iter().copied()));
    incoming.sort_unstable_by_key(|entry| entry.0);
    if !incoming.iter().map(|entry| &entry.0).eq(predecessors) {
        return Err(Error::new(phi.pos, "a phi needs one entry for each edge into its block"));
    }
    if incoming.windows(2).any(|pair| pair[0].0 == pair[1].0 && pair[0].1 != pair[1].1) {
        return Err(Error::new(phi.pos, "this phi has two different values for one block"));
    }
    Ok(())
}
