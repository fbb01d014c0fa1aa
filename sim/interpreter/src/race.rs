//! Finds accesses whose outcome depends on the order of work-items. Only barriers give order.

use egisel_llvm_ir::RmwOp;

use crate::Fault;

/// Several work-items at once.
const MANY: u32 = u32::MAX;

/// Who makes an access, and when.
#[derive(Clone, Copy, Default)]
pub struct Agent {
    /// Counted from 1 through the launch.
    pub item: u32,
    /// Goes up with each work-group and each barrier.
    pub epoch: u32,
    /// The epoch in which this work-group started.
    pub group_epoch: u32,
}

/// Who made the accesses of one kind that later ones may still race with. Item 0 is nobody.
#[derive(Clone, Copy, Default)]
struct Stamp {
    item: u32,
    epoch: u32,
}

impl Stamp {
    fn is_concurrent(self, with: Agent) -> bool {
        let unordered = self.epoch == with.epoch || self.epoch < with.group_epoch;
        self.item != 0 && self.item != with.item && unordered
    }

    fn add(&mut self, agent: Agent) {
        match self.is_concurrent(agent) {
            true => self.item = MANY,
            false => *self = Stamp { item: agent.item, epoch: agent.epoch },
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Touch {
    Read,
    Write,
    /// A store of what is there already. It commutes with reads and with the store that put it there.
    Rewrite,
    /// An atomic whose result is unused, and which commutes with others of its kind.
    Combine(RmwOp),
}

/// The accesses to one byte.
#[derive(Clone, Copy, Default)]
pub struct History {
    read: Stamp,
    write: Stamp,
    combining: Option<RmwOp>,
}

impl History {
    pub fn record(&mut self, touch: Touch, agent: Agent) -> Result<(), Fault> {
        let (read, written) = (self.read.is_concurrent(agent), self.write.is_concurrent(agent));
        let (races, combining) = match touch {
            Touch::Read => (written, None),
            Touch::Rewrite => (written && self.combining.is_some(), None),
            Touch::Write => (read || written, None),
            Touch::Combine(op) => (read || written && self.combining != Some(op), Some(op)),
        };
        if races {
            return Err(Fault::Race);
        }
        if matches!(touch, Touch::Read | Touch::Rewrite) {
            self.read.add(agent);
            return Ok(());
        }
        // Combining is only safe if this work-item did nothing else to the byte since the barrier.
        let mixed = self.write.item == agent.item
            && self.write.epoch == agent.epoch
            && self.combining != combining;
        self.combining = combining.filter(|_| !mixed);
        self.write.add(agent);
        Ok(())
    }
}
