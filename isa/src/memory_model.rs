//! Synchronisation scopes by name, and what each scope costs.

use crate::abi::Scope;
use crate::{Feature, Field, Modifiers, Opcode, Target, op};

impl Scope {
    /// Reads a `syncscope` name. The flag is set for a `one-as` form, which orders only the
    /// address space that is accessed.
    pub fn parse(name: &str) -> Option<(Scope, bool)> {
        let (scope, one_space) = match name {
            "one-as" => ("", true),
            "-one-as" => return None,
            _ => name.strip_suffix("-one-as").map_or((name, false), |scope| (scope, true)),
        };
        let scope = match scope {
            "" => Scope::System,
            "agent" => Scope::Agent,
            "workgroup" => Scope::Workgroup,
            "wavefront" => Scope::Wavefront,
            "singlethread" => Scope::SingleThread,
            _ => return None,
        };
        Some((scope, one_space))
    }
}

/// What makes global memory coherent within one scope. A release is `write_back` then the waits;
/// an acquire is the waits then `invalidate`.
#[derive(Clone, Copy, Debug)]
pub struct ScopeRules {
    pub write_back: &'static [(Opcode, Modifiers)],
    pub waits_vm: bool,
    /// Dropped under a `one-as` scope.
    pub waits_lgkm: bool,
    pub invalidate: &'static [(Opcode, Modifiers)],
    /// The cache bits of an atomic load, an atomic store and a read-modify-write.
    pub load: Modifiers,
    pub store: Modifiers,
    pub update: Modifiers,
}

const WITHIN_WAVE: ScopeRules = ScopeRules {
    write_back: &[],
    waits_vm: false,
    waits_lgkm: false,
    invalidate: &[],
    load: Modifiers::NONE,
    store: Modifiers::NONE,
    update: Modifiers::NONE,
};

/// A group's waves share one L1 cache, which keeps their accesses in order.
const WITHIN_GROUP: ScopeRules = ScopeRules { waits_lgkm: true, ..WITHIN_WAVE };

const THROUGH_L2: ScopeRules = ScopeRules {
    waits_vm: true,
    invalidate: &[(op::BUFFER_WBINVL1_VOL, Modifiers::NONE)],
    load: Modifiers { glc: true, ..Modifiers::NONE },
    ..WITHIN_GROUP
};

/// gfx90a's L2 cache may hold lines that other agents have not seen, or have changed.
const PAST_L2: ScopeRules = ScopeRules {
    write_back: &[(op::BUFFER_WBL2, Modifiers::NONE)],
    invalidate: &[(op::BUFFER_INVL2, Modifiers::NONE), (op::BUFFER_WBINVL1_VOL, Modifiers::NONE)],
    ..THROUGH_L2
};

/// On gfx942 two bits name the scope: `sc0` the group, `sc1` the agent, and both the system.
const SC0: Modifiers = Modifiers { glc: true, ..Modifiers::NONE };
const SC1: Modifiers =
    Modifiers { switches: 1 << (Field::Sc1 as u8 - Field::BoundCtrl as u8), ..Modifiers::NONE };
const BOTH: Modifiers = Modifiers { glc: true, ..SC1 };
const SCOPED_GROUP: ScopeRules = ScopeRules { load: SC0, store: SC0, ..WITHIN_GROUP };
const SCOPED_AGENT: ScopeRules = ScopeRules {
    write_back: &[(op::BUFFER_WBL2, SC1)],
    invalidate: &[(op::BUFFER_INV, SC1)],
    load: SC1,
    store: SC1,
    ..THROUGH_L2
};
const SCOPED_SYSTEM: ScopeRules = ScopeRules {
    write_back: &[(op::BUFFER_WBL2, BOTH)],
    invalidate: &[(op::BUFFER_INV, BOTH)],
    load: BOTH,
    store: BOTH,
    update: SC1,
    ..THROUGH_L2
};

/// On RDNA each compute unit has a first cache, and several share a second one before L2.
const GLC_DLC: Modifiers =
    Modifiers { switches: 1 << (Field::Dlc as u8 - Field::BoundCtrl as u8), ..SC0 };
const WITHIN_UNIT: ScopeRules = ScopeRules { waits_vm: true, ..WITHIN_GROUP };
const PAST_L0: ScopeRules =
    ScopeRules { invalidate: &[(op::BUFFER_GL0_INV, Modifiers::NONE)], ..THROUGH_L2 };
const PAST_L1: ScopeRules = ScopeRules {
    invalidate: &[(op::BUFFER_GL1_INV, Modifiers::NONE), (op::BUFFER_GL0_INV, Modifiers::NONE)],
    load: GLC_DLC,
    ..THROUGH_L2
};

/// On RDNA 3 `glc` passes both, and `dlc` is a hint to the cache beyond L2.
const RDNA3_PAST_L1: ScopeRules = ScopeRules { load: SC0, ..PAST_L1 };

/// On RDNA 4 every access and every cache operation names a scope.
const fn within(scope: u8) -> Modifiers {
    Modifiers { scope, ..Modifiers::NONE }
}
const fn naming(scope: u8, invalidate: &'static [(Opcode, Modifiers)]) -> ScopeRules {
    ScopeRules {
        invalidate,
        load: within(scope),
        store: within(scope),
        update: within(scope),
        ..WITHIN_UNIT
    }
}
const WITHIN_ENGINE: ScopeRules = naming(1, &[(op::GLOBAL_INV, within(1))]);
const WITHIN_DEVICE: ScopeRules = naming(2, &[(op::GLOBAL_INV, within(2))]);
const WITHIN_SYSTEM: ScopeRules = ScopeRules {
    write_back: &[(op::GLOBAL_WB, within(3))],
    ..naming(3, &[(op::GLOBAL_INV, within(3))])
};

impl Target {
    /// Whether `dlc` keeps data out of the cache beyond L2.
    fn dlc_is_hint(&self) -> bool {
        self.has(Feature::Gfx11Insts) && !self.has(Feature::Gfx12Insts)
    }

    /// The cache bits of a volatile load or store, which are those of the system's scope.
    pub fn volatile_bits(&self, stores: bool) -> Modifiers {
        let rules = self.scope_rules(Scope::System);
        let bits = if stores { rules.store } else { rules.load };
        if self.dlc_is_hint() { bits.with(Field::Dlc, 1) } else { bits }
    }

    /// The cache bits of a load or store of what will not be used again soon.
    pub fn nontemporal_bits(&self, stores: bool) -> Modifiers {
        if self.has(Feature::Gfx12Insts) {
            return SC0;
        }
        let glc =
            !self.has(Feature::ScopeBits) && (stores || !self.has(Feature::WorkgroupProcessors));
        Modifiers { glc, slc: true, ..Modifiers::NONE }.with(Field::Dlc, self.dlc_is_hint().into())
    }

    pub fn scope_rules(&self, scope: Scope) -> &'static ScopeRules {
        let layered = self.has(Feature::WorkgroupProcessors);
        let scoped = self.has(Feature::ScopeBits);
        match scope {
            Scope::SingleThread | Scope::Wavefront => &WITHIN_WAVE,
            Scope::Workgroup if layered && self.has(Feature::CuMode) => &WITHIN_UNIT,
            Scope::Workgroup if self.has(Feature::Gfx12Insts) => &WITHIN_ENGINE,
            Scope::Agent if self.has(Feature::Gfx12Insts) => &WITHIN_DEVICE,
            Scope::System if self.has(Feature::Gfx12Insts) => &WITHIN_SYSTEM,
            Scope::Agent | Scope::System if self.dlc_is_hint() => &RDNA3_PAST_L1,
            Scope::Workgroup if layered => &PAST_L0,
            Scope::Agent | Scope::System if layered => &PAST_L1,
            Scope::Workgroup if scoped => &SCOPED_GROUP,
            Scope::Agent if scoped => &SCOPED_AGENT,
            Scope::System if scoped => &SCOPED_SYSTEM,
            Scope::System if self.has(Feature::Gfx90aInsts) => &PAST_L2,
            Scope::Workgroup => &WITHIN_GROUP,
            Scope::Agent | Scope::System => &THROUGH_L2,
        }
    }
}
