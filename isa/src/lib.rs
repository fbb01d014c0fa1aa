//! AMD GPU processors and their instructions: semantics, encodings, timing, hazards and wait counters.
//!
//! Each instruction is one entry in `defs/`. The printer, the encoder, the decoder, the emulator
//! and the rule verifier all derive from that entry.
//!
//! ```
//! use egisel_isa::{Inst, Modifiers, Operand, Target, op};
//!
//! let target = Target::by_name("gfx900").unwrap();
//! let sources = [Operand::Const(7), Operand::vgpr(2, 1)];
//! let add = Inst::new(op::V_ADD_U32, &[Operand::vgpr(1, 1)], &sources, Modifiers::NONE);
//! assert_eq!(add.display(&target).to_string(), "v_add_u32_e32 v1, 7, v2");
//!
//! let mut bytes = Vec::new();
//! add.encode(&target, &mut bytes).unwrap();
//! assert_eq!(bytes, [0x87, 0x04, 0x02, 0x68]);
//! ```

pub mod abi;
mod alignment;
pub mod asm;
mod constant;
mod decode;
mod def;
mod dual;
mod element;
mod encode;
mod feature;
mod gfx10_hazards;
mod gfx11_hazards;
pub mod hazard;
pub mod image;
mod inst;
mod layout;
mod layouts;
mod legal;
mod matrix;
pub mod meaning;
mod memory_model;
mod modifiers;
mod named;
mod occupancy;
mod pending;
mod print;
mod processors;
mod reg;
mod signatures;
mod target;
mod target_id;
pub mod timing;
mod wait;

pub use constant::is_inline_constant;
pub use decode::DecodeError;
pub use def::{Access, Def, Flags, Format, Kind, Memory, Number, Opcode, OperandDef};
pub use def::{File, Relation, Slot, Space, Unit, op, variant};
pub use element::{Conversion, Element};
pub use feature::{Feature, Features};
pub use inst::{Inst, MAX_OPERANDS, is_narrow_gather};
pub use layout::Form;
pub use legal::{Fit, Illegal, Source, fit};
pub use matrix::{Family, Matrix};
pub use memory_model::ScopeRules;
pub use modifiers::{DPP8, Field, Modifiers, Select, is_dpp_control};
pub use occupancy::{Budget, Usage};
pub use pending::{PendingHazard, PendingHazards};
pub use print::{Listing, export_target_name};
pub use reg::{NsaAddress, Operand, Reg};
pub use signatures::{Environment, instruction_set};
pub use target::{Property, Setting, Target};
pub use target_id::TargetError;
pub use wait::{Counter, CounterRow, Events, Wait};
