//! The cycle model's stalls within the vector unit: for a result that is not ready, and for the
//! matrix unit.

use egisel_isa::timing::ISSUE;
use egisel_isa::{Inst, Operand, Target};

#[derive(Clone, Default)]
pub(crate) struct Pipes {
    /// The results that are still being made, and when each is ready.
    running: Vec<(Operand, u64)>,
    matrix_free: u64,
}

impl Pipes {
    /// When an instruction that comes up at `now` has issued.
    pub fn issue(&mut self, target: &Target, inst: &Inst, now: u64) -> u64 {
        self.running.retain(|result| result.1 > now);
        let halves = inst.halves();
        let parts = halves.as_ref().map_or(std::slice::from_ref(inst), |halves| halves);
        let is_read =
            |result: Operand| parts.iter().flat_map(Inst::sources).any(|it| it.overlaps(result));
        let awaited = self.running.iter().filter(|result| is_read(result.0));
        let mut start = awaited.map(|result| result.1).fold(now, u64::max);
        if let busy @ 1.. = target.matrix_cycles(inst.def()) {
            start = start.max(self.matrix_free);
            self.matrix_free = start + u64::from(busy.max(ISSUE));
        }
        let states = egisel_isa::hazard::wait_states_of(inst);
        let end = start + u64::from(target.cycles(inst.def())) * u64::from(states);
        for part in parts {
            if let late @ 1.. = target.interlock(part.def()) {
                self.running
                    .extend(part.results().iter().map(|&result| (result, end + u64::from(late))));
            }
        }
        end
    }
}
