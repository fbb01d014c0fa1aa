//! GCN targets, instruction definitions, encodings and machine IR.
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
pub mod asm;
mod constant;
mod decode;
mod def;
mod encode;
mod feature;
mod gfx10_hazards;
pub mod hazard;
mod inst;
mod legal;
pub mod meaning;
mod memory_model;
mod modifiers;
mod named;
mod occupancy;
mod print;
mod processors;
mod reg;
mod signatures;
mod target;
mod wait;

pub use constant::is_inline_constant;
pub use decode::DecodeError;
pub use def::{Access, Counters, Def, Flags, Format, Kind, Memory, Number, Opcode, OperandDef};
pub use def::{File, Matrix, Slot, Space, Unit, op, variant};
pub use feature::{Feature, Features};
pub use gfx10_hazards::{Race, Races};
pub use inst::{Inst, MAX_OPERANDS, is_narrow_gather};
pub use legal::{Fit, Form, Illegal, Source, fit};
pub use memory_model::{AddressSpace, ScopeRules};
pub use modifiers::{Field, Modifiers, Select, is_dpp_control};
pub use occupancy::{Budget, Usage};
pub use print::{Listing, export_target_name};
pub use reg::{Operand, Reg, Scatter};
pub use signatures::{Environment, instruction_set};
use target::Encoding;
pub use target::{Property, Setting, Target, TargetError};
pub use wait::Wait;
