//! Inlining: puts a callee's body in the place of each [`Op::Inline`].
//!
//! A body is legalised anew at each call, with the call's own arguments, so that what is constant
//! there (a length, an index, an address space) shapes its code.

use std::ops::Range;

use egisel_llvm_ir::{FuncId, Result};

use super::{CallToInline, Source, Translator};
use crate::ssa::{Function, Op, Terminator, Values};

impl Translator<'_, '_> {
    /// Ends the current block with a call that is to be inlined, and gives its results.
    pub(super) fn call_to_inline(
        &mut self,
        callee: FuncId,
        arguments: Vec<Values>,
    ) -> Result<Values> {
        let parts: Values = arguments.iter().flatten().copied().collect();
        let call = self.graph.push(Op::Inline, 0, &parts);
        self.append(call);
        let mut results = Values::new();
        for (index, bits) in (0..).zip(self.widths(self.module.function(callee).result)?) {
            results.push(self.graph.push(Op::CallResult(index), bits, &[call]));
        }
        self.graph[self.block].body.extend_from_slice(&results);
        self.source.calls.push(CallToInline { callee, arguments, block: self.block, call });
        let next = self.graph.new_block();
        self.end_block(Terminator::Jump(next));
        self.block = next;
        Ok(results)
    }

    fn inline(&mut self, site: CallToInline) -> Result<()> {
        let CallToInline { callee, mut arguments, block, call } = site;
        let Terminator::Jump(next) = self.graph[block].terminator else {
            unreachable!("a call to inline ends its block")
        };
        let body = &mut self.graph[block].body;
        let at = body.iter().rposition(|&value| value == call).expect("it is in its block");
        let results: Values = body.drain(at..).skip(1).collect();
        arguments.iter_mut().flatten().for_each(|part| *part = self.graph.current(*part));
        self.graph[next].predecessors.clear();
        (self.block, self.graph.stamp) = (block, self.graph[call].stamp);
        let returned = self.body(self.module.function(callee), arguments)?;
        self.graph.terminate(self.block, Terminator::Jump(next));
        results.into_iter().zip(returned).for_each(|(old, new)| self.graph.replace(old, new));
        Ok(())
    }
}

pub fn inline_calls(function: &mut Function, source: &mut Source) -> Result<()> {
    if source.calls.is_empty() {
        return Ok(());
    }
    // For each body: the stamp of its call, and its own stamps.
    let mut bodies: Vec<(u32, Range<u32>)> = Vec::new();
    let own = function.places.len() as u32;
    let mut translator = Translator::new(function, source, true);
    let mut work = Vec::new();
    loop {
        work.extend(translator.source.calls.drain(..).rev());
        let Some(site) = work.pop() else { break };
        let (stamp, first) = (translator.graph[site.call].stamp, translator.graph.places.len());
        translator.inline(site)?;
        bodies.push((stamp, first as u32..translator.graph.places.len() as u32));
    }
    if !translator.killed.is_empty() {
        translator.join_killed();
    }
    function.restamp(own, bodies);
    function.refresh();
    Ok(())
}
