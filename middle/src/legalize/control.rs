//! Branches and switches, and the loops that some operations expand to.

use egisel_llvm_ir::{self as ir, Inst, IntPredicate, Result};

use super::Translator;
use crate::ssa::{BlockId, Pure, Terminator, Unroll, Value, Values, mask};

/// Consecutive case values with one target.
#[derive(Clone, Copy)]
struct Cases {
    first: u64,
    last: u64,
    target: BlockId,
}

impl Translator<'_, '_> {
    fn branch(&mut self, condition: Value, then: BlockId, otherwise: BlockId) {
        self.end_block(match then == otherwise {
            true => Terminator::Jump(then),
            false => Terminator::Branch { condition, then, otherwise },
        });
    }

    /// Branches to `then`, or else goes on in a new block.
    fn branch_out(&mut self, condition: Value, then: BlockId) {
        let next = self.graph.new_block();
        self.branch(condition, then, next);
        self.block = next;
    }

    /// A loop that runs at least once. `body` gives the next state and whether to go round again.
    pub fn repeat(
        &mut self,
        start: &[Value],
        body: impl FnOnce(&mut Self, &[Value]) -> (Values, Value),
    ) -> Values {
        let header = self.graph.new_block();
        self.end_block(Terminator::Jump(header));
        self.block = header;
        let phis: Values =
            start.iter().map(|&x| self.graph.new_phi(header, self.graph[x].bits, &[x])).collect();
        let (next, again) = body(self, &phis);
        self.branch_out(again, header);
        phis.iter().zip(&next).for_each(|(&phi, &value)| self.graph[phi].args.push(value));
        next
    }

    pub fn only_if(&mut self, condition: Value, body: impl FnOnce(&mut Self)) {
        let (then, after) = (self.graph.new_block(), self.graph.new_block());
        self.branch(condition, then, after);
        self.block = then;
        body(self);
        self.end_block(Terminator::Jump(after));
        self.block = after;
    }

    pub fn terminator(&mut self, inst: &Inst) -> Result<()> {
        let (operands, targets) =
            (self.frame.function.operands(inst), self.frame.function.targets(inst));
        let value = operands.first().map_or(Ok(Values::new()), |&value| self.parts(value))?;
        let target = |i: usize| self.frame.blocks[targets[i].index()];
        if let Some(copies) = self.module.notes(inst).unroll {
            let here = self.frame.blocks[self.frame.source.index()];
            for header in (0..targets.len()).map(target).filter(|&to| to <= here) {
                self.graph[header].unroll = match copies {
                    0 => Unroll::Fully,
                    1 => Unroll::Never,
                    _ => Unroll::By(copies),
                };
            }
        }
        match inst.op {
            ir::Op::Br(_) => self.end_block(Terminator::Jump(target(0))),
            ir::Op::CondBr(_) => self.branch(value[0], target(0), target(1)),
            ir::Op::Switch(_) => self.switch(&value, operands, targets)?,
            ir::Op::Ret => {
                self.frame.returned.push(value);
                self.end_block(Terminator::Jump(self.frame.exit));
            }
            _ => self.end_block(Terminator::Unreachable),
        }
        Ok(())
    }

    fn switch(
        &mut self,
        value: &[Value],
        operands: &[ir::Value],
        targets: &[ir::BlockId],
    ) -> Result<()> {
        let (function, bits) = (self.frame.function, self.module.bits(self.type_of(operands[0])));
        let default = self.frame.blocks[targets[0].index()];
        let cases = operands.iter().zip(targets).skip(1).filter(|case| *case.1 != targets[0]);
        if bits > 64 {
            for (&case, target) in cases {
                let case = self.parts(case)?;
                let matches = self.compare(IntPredicate::Eq, bits, value, &case);
                self.branch_out(matches, self.frame.blocks[target.index()]);
            }
            self.end_block(Terminator::Jump(default));
            return Ok(());
        }
        let value = self.extended(value[0], bits, false);
        let most = self.graph[value].known.most().min(mask(bits));
        let mut sorted: Vec<Cases> = cases
            .map(|(&case, target)| {
                let number = self.module.const_int(case).expect("cases are integer constants");
                Cases { first: number, last: number, target: self.frame.blocks[target.index()] }
            })
            .filter(|case| case.first <= most)
            .collect();
        sorted.sort_unstable_by_key(|case| case.first);
        let first =
            function.inst(function.block(targets[0]).inst_ids().next().expect("blocks end"));
        let is_complete = first.op == ir::Op::Unreachable;
        sorted.dedup_by(|next, run| {
            let joins = run.target == next.target && (is_complete || run.last + 1 == next.first);
            run.last = if joins { next.last } else { run.last };
            joins
        });
        match is_complete && !sorted.is_empty() {
            true => self.search(value, &sorted, (0, most), None),
            false => self.search(value, &sorted, (0, most), Some(default)),
        }
        Ok(())
    }

    /// Branches on a value that lies within `bounds`: a tree of tests that ends in short chains.
    fn search(
        &mut self,
        value: Value,
        cases: &[Cases],
        bounds: (u64, u64),
        default: Option<BlockId>,
    ) {
        const LONGEST_CHAIN: usize = 4;
        if cases.len() > LONGEST_CHAIN {
            let (below, above) = cases.split_at(cases.len() / 2);
            let (is_below, lower) =
                (self.graph.by(Pure::ULt, value, above[0].first), self.graph.new_block());
            self.branch_out(is_below, lower);
            self.search(value, above, (above[0].first, bounds.1), default);
            self.block = lower;
            return self.search(value, below, (bounds.0, above[0].first - 1), default);
        }
        let covers_all = cases.iter().map(|c| u128::from(c.last - c.first) + 1).sum::<u128>()
            > u128::from(bounds.1 - bounds.0);
        let Some(last) = default.filter(|_| !covers_all).or(cases.last().map(|case| case.target))
        else {
            unreachable!("a switch with no cases has a default")
        };
        // Cases with one target share a branch.
        let mut tests: Vec<(BlockId, Value)> = Vec::new();
        for case in cases.iter().filter(|case| case.target != last) {
            let matches = if case.first == case.last {
                self.graph.by(Pure::Eq, value, case.first)
            } else if case.first == bounds.0 {
                self.graph.by(Pure::ULe, value, case.last)
            } else {
                let distance = self.graph.by(Pure::Add, value, case.first.wrapping_neg());
                self.graph.by(Pure::ULe, distance, case.last - case.first)
            };
            match tests.iter_mut().find(|test| test.0 == case.target) {
                Some(test) => test.1 = self.graph.binary(Pure::Or, test.1, matches),
                None => tests.push((case.target, matches)),
            }
        }
        let Some((final_target, final_test)) = tests.pop() else {
            return self.end_block(Terminator::Jump(last));
        };
        tests.into_iter().for_each(|(target, matches)| self.branch_out(matches, target));
        self.branch(final_test, final_target, last);
    }
}
