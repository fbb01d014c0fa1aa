//! Physical registers, and the operands of an encoded instruction.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A 32-bit physical register, with one number on every processor: SGPRs from 0, special
/// registers below 256, VGPRs from 256 and AGPRs from 512. A tuple is named by its first register.
/// The code that an instruction names it by is a matter for the generation's layouts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default, Serialize, Deserialize)]
pub struct Reg(pub u16);

/// Registers with a name of their own: the first register, its width in dwords, and the name.
pub(crate) const NAMED: &[(Reg, u8, &str)] = &[
    (Reg::FLAT_SCRATCH, 2, "flat_scratch"),
    (Reg::FLAT_SCRATCH, 1, "flat_scratch_lo"),
    (Reg(103), 1, "flat_scratch_hi"),
    (Reg(104), 2, "xnack_mask"),
    (Reg(104), 1, "xnack_mask_lo"),
    (Reg(105), 1, "xnack_mask_hi"),
    (Reg::VCC, 2, "vcc"),
    (Reg::VCC, 1, "vcc_lo"),
    (Reg::VCC_HI, 1, "vcc_hi"),
    (Reg::M0, 1, "m0"),
    (Reg::NULL, 0, "null"),
    (Reg::EXEC, 2, "exec"),
    (Reg::EXEC, 1, "exec_lo"),
    (Reg::EXEC_HI, 1, "exec_hi"),
    (Reg::SHARED_BASE, 0, "src_shared_base"),
    (Reg::SHARED_LIMIT, 0, "src_shared_limit"),
    (Reg::PRIVATE_BASE, 0, "src_private_base"),
    (Reg::PRIVATE_LIMIT, 0, "src_private_limit"),
    (Reg::VCCZ, 0, "src_vccz"),
    (Reg::EXECZ, 0, "src_execz"),
    (Reg::SCC, 0, "src_scc"),
];

impl Reg {
    pub const FLAT_SCRATCH: Reg = Reg(102);
    pub const VCC: Reg = Reg(106);
    pub const VCC_HI: Reg = Reg(107);
    /// With `architected-sgprs`: the work-group's ids along y and z, in a half each, and along x.
    pub const TTMP7: Reg = Reg(115);
    pub const TTMP9: Reg = Reg(117);
    pub const M0: Reg = Reg(124);
    /// From gfx1010 on: it reads as zero, and takes a result that is not wanted.
    pub const NULL: Reg = Reg(125);
    pub const EXEC: Reg = Reg(126);
    pub const EXEC_HI: Reg = Reg(127);
    /// The aperture registers are read as 64 bits; the high half is the useful one.
    pub const SHARED_BASE: Reg = Reg(235);
    pub const SHARED_LIMIT: Reg = Reg(236);
    pub const PRIVATE_BASE: Reg = Reg(237);
    pub const PRIVATE_LIMIT: Reg = Reg(238);
    pub const VCCZ: Reg = Reg(251);
    pub const EXECZ: Reg = Reg(252);
    pub const SCC: Reg = Reg(253);
    /// One more than the highest register number, for sizing tables.
    pub const COUNT: usize = 768;

    pub const fn sgpr(index: u16) -> Reg {
        Reg(index)
    }

    pub const fn vgpr(index: u16) -> Reg {
        Reg(256 + index)
    }

    pub const fn agpr(index: u16) -> Reg {
        Reg(512 + index)
    }

    pub const fn is_agpr(self) -> bool {
        self.0 >= 512
    }

    /// Whether it is a vector register of either file.
    pub const fn is_vgpr(self) -> bool {
        self.0 >= 256
    }

    /// Whether this is one of the numbered SGPRs, as opposed to a special register or a VGPR.
    pub const fn is_sgpr(self) -> bool {
        self.0 < Reg::FLAT_SCRATCH.0
    }

    /// The number within its own file: 3 for both `s3` and `v3`.
    pub const fn index(self) -> u16 {
        self.0 & 255
    }

    /// The register `dwords` further on.
    pub const fn plus(self, dwords: u16) -> Reg {
        Reg(self.0 + dwords)
    }
}

impl fmt::Debug for Reg {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", Operand::Reg(*self, 1))
    }
}

/// The numbers of some VGPRs, in any order.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct NsaAddress {
    numbers: [u8; NsaAddress::MOST],
    count: u8,
}

impl NsaAddress {
    pub const MOST: usize = 13;

    /// Of the first [`NsaAddress::MOST`] of `numbers`.
    pub fn new(numbers: &[u8]) -> NsaAddress {
        let count = numbers.len().min(NsaAddress::MOST);
        let mut nsa = NsaAddress { count: count as u8, ..NsaAddress::default() };
        nsa.numbers[..count].copy_from_slice(&numbers[..count]);
        nsa
    }

    pub fn numbers(&self) -> &[u8] {
        &self.numbers[..self.count.into()]
    }

    #[cold]
    fn span(self) -> std::ops::Range<usize> {
        let registers = || self.numbers().iter().map(|&n| usize::from(Reg::vgpr(n.into()).0));
        registers().min().unwrap_or(0)..registers().max().map_or(0, |last| last + 1)
    }
}

/// An operand of an [`Inst`](crate::Inst).
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub enum Operand {
    /// A register tuple and its length in dwords.
    Reg(Reg, u8),
    /// The value that the instruction is to read. Bits above the operand's size are ignored. It is
    /// encoded inline where it can be, and otherwise as a literal.
    Const(u64),
    /// A literal dword whatever its value, as a relocation needs.
    Literal(u32),
    /// An RDNA image's address, in VGPRs that need not be neighbours.
    Nsa(NsaAddress),
    /// An absent operand.
    #[default]
    Off,
}

impl Operand {
    pub const SCC: Operand = Operand::Reg(Reg::SCC, 1);
    pub const M0: Operand = Operand::Reg(Reg::M0, 1);
    pub const NULL: Operand = Operand::Reg(Reg::NULL, 1);

    pub const fn sgpr(index: u16, dwords: u8) -> Operand {
        Operand::Reg(Reg::sgpr(index), dwords)
    }

    pub const fn vgpr(index: u16, dwords: u8) -> Operand {
        Operand::Reg(Reg::vgpr(index), dwords)
    }

    pub const fn reg(self) -> Option<Reg> {
        match self {
            Operand::Reg(reg, _) => Some(reg),
            _ => None,
        }
    }

    /// The numbers of the registers that this operand names.
    #[inline]
    pub fn registers(self) -> impl Iterator<Item = usize> {
        let (indices, nsa) = match self {
            Operand::Nsa(nsa) => (0..nsa.count.into(), Some(nsa.numbers)),
            _ => (self.span(), None),
        };
        indices.map(move |index| {
            nsa.as_ref().map_or(index, |numbers| Reg::vgpr(numbers[index].into()).0.into())
        })
    }

    /// The numbers of the registers from its lowest to its highest; empty for a constant.
    #[inline]
    pub fn span(self) -> std::ops::Range<usize> {
        match self {
            Operand::Reg(Reg::NULL, _) => 0..0,
            // The read-only sources keep one number at any width.
            Operand::Reg(Reg(first @ 128..256), _) => first as usize..first as usize + 1,
            Operand::Reg(Reg(first), dwords) => first as usize..first as usize + dwords as usize,
            Operand::Nsa(nsa) => nsa.span(),
            _ => 0..0,
        }
    }

    /// Itself, or the last of its NSA registers.
    pub fn highest(self) -> Operand {
        match self {
            Operand::Nsa(nsa) => Operand::Reg(Reg(nsa.span().end as u16 - 1), 1),
            _ => self,
        }
    }

    #[inline]
    pub fn overlaps(self, other: Operand) -> bool {
        let (a, b) = (self.span(), other.span());
        a.start < b.end && b.start < a.end
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Operand::Reg(reg, dwords) => {
                let (file, first) = match reg.0 {
                    512.. => ("a", reg.index()),
                    256.. => ("v", reg.index()),
                    108..124 => ("ttmp", reg.0 - 108),
                    _ if reg.is_sgpr() => ("s", reg.0),
                    _ => match NAMED.iter().find(|n| n.0 == reg && (n.1 == dwords || n.1 == 0)) {
                        Some(named) => return f.write_str(named.2),
                        None => ("s", reg.0),
                    },
                };
                match dwords {
                    0 | 1 => write!(f, "{file}{first}"),
                    _ => write!(f, "{file}[{first}:{}]", first + u16::from(dwords) - 1),
                }
            }
            Operand::Const(value) => write!(f, "{value:#x}"),
            Operand::Literal(value) => write!(f, "lit({value:#x})"),
            Operand::Nsa(nsa) => {
                let names: Vec<String> = nsa.numbers().iter().map(|n| format!("v{n}")).collect();
                write!(f, "[{}]", names.join(", "))
            }
            Operand::Off => f.write_str("off"),
        }
    }
}
