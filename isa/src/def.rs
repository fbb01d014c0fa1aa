//! The instruction table. `build/` generates it from the files in `defs/`.

use crate::named::named_enum;
use crate::target::Generation;
use crate::{Conversion, Element, Family, Feature, Features, Matrix, Reg, Target};
use std::fmt;
use std::sync::OnceLock;

include!(concat!(env!("OUT_DIR"), "/table.rs"));

/// One instruction with one operand shape. It covers the e32, e64, SDWA and DPP encodings.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Opcode(u16);

impl Opcode {
    pub const COUNT: usize = DEFS.len();

    #[inline]
    pub fn def(self) -> &'static Def {
        &DEFS[self.0 as usize]
    }

    pub fn name(self) -> &'static str {
        self.def().name
    }

    pub fn by_name(name: &str) -> Option<Opcode> {
        DEFS.binary_search_by(|def| def.name.cmp(name)).ok().map(|i| Opcode(i as u16))
    }

    /// Every shape of what the target's assembler calls `mnemonic`, whether or not the target has it.
    pub fn by_mnemonic<'a>(
        target: &'a Target,
        mnemonic: &'a str,
    ) -> impl Iterator<Item = Opcode> + 'a {
        let all = if OTHER_NAMES.contains(&mnemonic) { Opcode::COUNT } else { 0 };
        let renamed = (0..all)
            .map(Opcode::from_index)
            .filter(move |opcode| opcode.def().mnemonic != mnemonic);
        // The names of a mnemonic's shapes all start with it, and so lie together.
        let from = (DEFS.partition_point(|def| def.name < mnemonic)..Opcode::COUNT)
            .map(Opcode::from_index);
        from.take_while(move |opcode| opcode.name().starts_with(mnemonic))
            .chain(renamed)
            .filter(move |opcode| opcode.def().mnemonic_on(target) == mnemonic)
            .filter(|opcode| opcode.def().variant & variant::PSEUDO == 0)
    }

    /// The opcodes that had this mnemonic on GFX9, which assemblers still take on RDNA.
    pub fn by_older_mnemonic(mnemonic: &str) -> impl Iterator<Item = Opcode> {
        (DEFS.partition_point(|def| def.name < mnemonic)..Opcode::COUNT)
            .map(Opcode::from_index)
            .take_while(move |opcode| opcode.name().starts_with(mnemonic))
            .filter(move |opcode| {
                opcode.def().mnemonic == mnemonic && opcode.def().variant & variant::PSEUDO == 0
            })
    }

    /// A dense index below [`Opcode::COUNT`].
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// The inverse of [`Opcode::index`].
    pub const fn from_index(index: usize) -> Opcode {
        assert!(index < Opcode::COUNT);
        Opcode(index as u16)
    }

    pub fn all() -> impl Iterator<Item = Opcode> {
        (0..Opcode::COUNT).map(Opcode::from_index)
    }

    /// The shapes that a target's encodings tell apart, of the instruction with this number.
    pub(crate) fn numbered(
        target: &Target,
        format: Format,
        code: u16,
    ) -> impl Iterator<Item = Opcode> {
        static SORTED: [OnceLock<Vec<Opcode>>; Generation::ALL.len()] =
            [const { OnceLock::new() }; _];
        let key = |opcode: &Opcode| {
            let Spelling { format, code, .. } = opcode.def().spellings[target.generation as usize];
            (format, code)
        };
        let sorted = SORTED[target.generation as usize].get_or_init(|| {
            let mut all: Vec<Opcode> = Opcode::all().collect();
            all.retain(|opcode| {
                opcode.def().variant
                    & (variant::PSEUDO | variant::DPP | variant::TIED | variant::SPLAT)
                    == 0
            });
            all.sort_by_key(key);
            all
        });
        let first = sorted.partition_point(|opcode| key(opcode) < (format, Some(code)));
        let same =
            sorted[first..].iter().take_while(move |opcode| key(opcode) == (format, Some(code)));
        same.copied().filter(|&opcode| target.supports(opcode))
    }

    /// The opcode that stands in this relation to it.
    pub fn related(self, relation: Relation) -> Option<Opcode> {
        self.def().relatives.iter().find(|row| row.0 == relation).map(|row| row.1)
    }
}

impl Target {
    pub fn supports(&self, opcode: Opcode) -> bool {
        let def = opcode.def();
        self.features.contains(def.needs)
            && !self.features.intersects(def.lacks)
            && def.spellings[self.generation as usize].code.is_some()
    }
}

/// How one opcode is tied to another.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Relation {
    /// The comparison that is true where this one is false.
    Negated,
    /// The same comparison as a `v_cmpx`.
    WritingExec,
    /// The instruction that a pseudo-instruction becomes.
    Encoded,
    /// The global atomics that make the same update of 32 bits, and of 64.
    NarrowUpdate,
    WideUpdate,
}

impl fmt::Debug for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Everything that is known of one [`Opcode`].
#[derive(Debug)]
pub struct Def {
    /// The mnemonic, with a suffix such as `_saddr` or `_rtn` where it has several shapes.
    pub name: &'static str,
    pub mnemonic: &'static str,
    /// A vector instruction's may differ on a target: see [`Def::format_on`].
    pub format: Format,
    spellings: [Spelling; Generation::ALL.len()],
    /// Which of the mnemonic's shapes this is: a set of the bits in [`variant`].
    pub variant: u16,
    /// In assembly order, then the implicit ones. `exec` is never listed: see [`Flags`].
    pub results: &'static [OperandDef],
    pub sources: &'static [OperandDef],
    /// Cycles that one wave spends issuing it; a full-rate instruction takes 4.
    pub cycles: u8,
    /// Other figures, of which the first that suits a processor holds there.
    pub(crate) rates: &'static [Rate],
    pub matrix: Option<&'static Matrix>,
    pub conversion: Option<&'static Conversion>,
    pub memory: Option<Memory>,
    pub flags: Flags,
    /// The opcode that gives the same results with the first two sources exchanged.
    pub commuted: Option<Opcode>,
    relatives: &'static [(Relation, Opcode)],
    pub needs: Features,
    /// Features of the processors that dropped it.
    pub lacks: Features,
    /// The `means` clause of the entry, as text.
    pub meaning: &'static str,
}

/// The cycles that an instruction takes on the processors that have, or that lack, a feature.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rate {
    pub feature: Feature,
    pub has: bool,
    pub cycles: u8,
}

/// How one generation writes an instruction.
#[derive(Clone, Copy, Debug)]
struct Spelling {
    format: Format,
    /// The value of the format's opcode field, if the generation has the instruction.
    code: Option<u16>,
    /// A place in `OTHER_NAMES`, counted from 1; or 0 for the entry's own mnemonic.
    other_name: u16,
}

/// The bits of [`Def::variant`].
pub mod variant {
    /// An atomic that returns the old value.
    pub const RTN: u16 = 1;
    /// A global or scratch access with a scalar base, or a scalar load with a register offset.
    pub const SADDR: u16 = 2;
    /// For scratch: a vector address beside the scalar one (`_svs`).
    pub const OFFEN: u16 = 4;
    /// For scratch: neither address (`_st`).
    pub const IDXEN: u16 = 8;
    /// A DPP instruction with a tied source for the lanes that it leaves alone.
    pub const DPP: u16 = 16;
    /// A buffer access to private memory, whose descriptor the emitter adds.
    pub const PRIVATE: u16 = 32;
    /// A matrix product whose result replaces its addend.
    pub const TIED: u16 = 64;
    /// A trap that takes the queue's address, which the emitter puts in its place.
    pub const QUEUE: u16 = 128;
    /// A barrier that is a signal and then a wait.
    pub const SPLIT: u16 = 256;
    /// A 16-bit result that joins a tied low half.
    pub const HIGH: u16 = 512;
    /// A load whose data goes to LDS, by a bit of the plain load's encoding.
    pub const LDS: u16 = 1024;
    /// A matrix product whose addend is a constant, which stands for every element.
    pub const SPLAT: u16 = 2048;
    /// A DS instruction on the global data share, whose range is in `m0`.
    pub const GDS: u16 = 4096;
    /// A buffer load with a further result, which tells of a failed fetch.
    pub const TFE: u16 = 8192;
    /// A mark after asynchronous loads, or a wait for all but so many marks.
    pub const ASYNC: u16 = 16384;
    /// A move to or from one word of a tuple, which names the whole tuple.
    pub const INDEXED: u16 = 32768;
    /// Those that have no encoding of their own.
    pub const PSEUDO: u16 = PRIVATE | QUEUE | SPLIT | HIGH | ASYNC | INDEXED;
}

impl Def {
    #[inline]
    pub const fn format_on(&self, target: &Target) -> Format {
        self.spellings[target.generation as usize].format
    }

    pub(crate) fn code_on(&self, target: &Target) -> u32 {
        self.spellings[target.generation as usize].code.unwrap_or(0).into()
    }

    pub fn mnemonic_on(&self, target: &Target) -> &'static str {
        match self.spellings[target.generation as usize].other_name {
            0 => self.mnemonic,
            place => OTHER_NAMES[usize::from(place) - 1],
        }
    }

    /// Whether it counts in `vscnt`, and not in `vmcnt`, on a target that has both.
    pub const fn only_stores(&self) -> bool {
        matches!(self.unit(), Unit::Vmem)
            && self.memory.is_some()
            && self.results.is_empty()
            && !self.has(Flags::FILLS_LDS)
    }

    #[inline]
    pub const fn has(&self, flags: Flags) -> bool {
        self.flags.0 & flags.0 != 0
    }

    #[inline]
    pub const fn unit(&self) -> Unit {
        use Format::*;
        match self.format {
            Sop1 | Sop2 | Sopk | Sopc => Unit::Salu,
            Sopp => Unit::Control,
            Smem => Unit::Smem,
            Vop1 | Vop2 | Vopc | Vop3 | Vop3p | Vop3px | Vopd | Vintrp | Vinterp => Unit::Valu,
            Ds | Ldsdir => Unit::Lds,
            Flat | Global | Scratch | Mubuf | Mtbuf | Mimg => Unit::Vmem,
            Exp => Unit::Export,
        }
    }

    /// Whether what it does depends on `exec`, as for nearly every vector instruction.
    pub const fn reads_exec(&self) -> bool {
        let vector = matches!(self.unit(), Unit::Valu | Unit::Lds | Unit::Vmem | Unit::Export);
        self.has(Flags::READS_EXEC) || (vector && !self.has(Flags::IGNORES_EXEC))
    }

    pub const fn writes_exec(&self) -> bool {
        self.has(Flags::WRITES_EXEC)
    }

    /// Whether it must run even if no result is used.
    pub fn has_side_effects(&self) -> bool {
        self.has(Flags::EFFECT.with(Flags::WRITES_EXEC).with(Flags::BRANCH).with(Flags::ENDS_BLOCK))
            || self.memory.is_some_and(|memory| memory.access != Access::Load)
    }

    /// Whether its last result tells of a failed fetch. All its results must then start as zero.
    pub fn reports_failure(&self, modifiers: &crate::Modifiers) -> bool {
        let is_image_load =
            self.format == Format::Mimg && self.memory.is_some_and(|it| it.access == Access::Load);
        self.variant & variant::TFE != 0
            || is_image_load && (modifiers.is(crate::Field::Tfe) || modifiers.is(crate::Field::Lwe))
    }

    pub fn is_atomic(&self) -> bool {
        self.memory.is_some_and(|memory| memory.access == Access::Atomic)
    }

    /// Where the short encodings put a lane mask result.
    pub(crate) fn implied_mask(&self, target: &Target) -> Reg {
        let only_exec =
            target.has(Feature::NoSdstCmpx) && self.format == Format::Vopc && self.writes_exec();
        if only_exec { Reg::EXEC } else { Reg::VCC }
    }

    /// Results, then sources.
    pub fn operands(&self) -> impl Iterator<Item = &'static OperandDef> + use<> {
        self.results.iter().chain(self.sources)
    }

    /// The position among the sources of the one with this role.
    pub fn source_index(&self, slot: Slot) -> Option<usize> {
        self.sources.iter().position(|source| source.slot == slot)
    }
}

/// An encoding family. `Vop1`, `Vop2` and `Vopc` also have the longer encodings.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Format {
    Sop1,
    Sop2,
    Sopk,
    Sopc,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    /// A matrix product after the two dwords that load its scales.
    Vop3px,
    /// Two instructions that issue together.
    Vopd,
    Vintrp,
    /// From RDNA 3 on, attributes are loaded into VGPRs, and interpolated from there.
    Vinterp,
    Ldsdir,
    Ds,
    Flat,
    Global,
    Scratch,
    Mubuf,
    Mtbuf,
    Mimg,
    Exp,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Unit {
    Salu,
    /// Branches, waits, barriers and messages.
    Control,
    Smem,
    Valu,
    Lds,
    Vmem,
    Export,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Memory {
    pub space: Space,
    pub access: Access,
    /// Bytes a lane at each address; 0 where a descriptor's format decides.
    pub bytes: u8,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Space {
    /// Global memory, LDS or scratch, by aperture.
    Flat,
    Global,
    /// Global memory through the scalar cache.
    Constant,
    Lds,
    Scratch,
    /// Whatever a buffer descriptor covers, which may be scratch.
    Buffer,
    Image,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Access {
    Load,
    Store,
    Atomic,
}

/// Yes-or-no facts about an instruction.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Flags(u64);

impl Flags {
    pub const NONE: Flags = Flags(0);
    /// A scalar instruction that reads `exec`.
    pub const READS_EXEC: Flags = Flags(1);
    pub const WRITES_EXEC: Flags = Flags(1 << 1);
    /// A vector instruction that runs whatever `exec` holds.
    pub const IGNORES_EXEC: Flags = Flags(1 << 2);
    /// It does something that its results and its memory access do not show.
    pub const EFFECT: Flags = Flags(1 << 3);
    /// `simm16` is the distance in dwords from the next instruction to a branch target.
    pub const BRANCH: Flags = Flags(1 << 4);
    /// Control never passes to the next instruction.
    pub const ENDS_BLOCK: Flags = Flags(1 << 5);
    /// A lane's result depends on other lanes.
    pub const CROSS_LANE: Flags = Flags(1 << 6);
    /// A 16-bit result leaves the register's other half as it was, instead of clearing it.
    pub const KEEPS_HALF: Flags = Flags(1 << 7);
    /// A VOP3 instruction that takes `op_sel`.
    pub const OP_SEL: Flags = Flags(1 << 8);
    /// An integer instruction that saturates under `clamp`.
    pub const SATURATES: Flags = Flags(1 << 9);
    /// A VOP1 or VOP2 instruction with no e64, SDWA or DPP encoding.
    pub const SHORT_ONLY: Flags = Flags(1 << 10);
    /// A DS instruction with two addresses, at `offset0` and `offset1`.
    pub const PAIR: Flags = Flags(1 << 11);
    /// It takes `simm16`.
    pub const SIMM16: Flags = Flags(1 << 12);
    /// Its `simm16` is sign-extended.
    pub const SIGNED: Flags = Flags(1 << 13);
    /// It counts in `lgkmcnt` without being a memory instruction.
    pub const MESSAGE: Flags = Flags(1 << 14);
    /// A sample that takes derivatives across each quad.
    pub const NEEDS_QUADS: Flags = Flags(1 << 15);
    /// It gives four texels of the one channel that `dmask` picks.
    pub const GATHER: Flags = Flags(1 << 16);
    /// It interpolates the attribute that `attr` and `chan` name.
    pub const INTERPOLATES: Flags = Flags(1 << 17);
    /// It flushes denormal sources and results in every mode.
    pub const FLUSHES: Flags = Flags(1 << 18);
    /// It reads float sources as they are, whatever the mode says of denormals.
    pub const RAW_SOURCES: Flags = Flags(1 << 20);
    /// It runs on the transcendental unit.
    pub const TRANSCENDENTAL: Flags = Flags(1 << 21);
    /// A dot product.
    pub const DOT: Flags = Flags(1 << 22);
    /// A matrix product, whose shape is [`Def::matrix`].
    pub const MATRIX: Flags = Flags(1 << 23);
    /// A cache control whose cache bits name a scope.
    pub const SCOPED: Flags = Flags(1 << 24);
    /// It empties a vector cache, which a load in flight could fill with an old line again.
    pub const INVALIDATES: Flags = Flags(1 << 25);
    /// Its first source must be the same register as one of the other two.
    pub const REPEATS_SOURCE: Flags = Flags(1 << 26);
    /// It accumulates in place, and yet has an SDWA form in the first version of SDWA.
    pub const SDWA_IN_PLACE: Flags = Flags(1 << 19);
    /// An atomic that PCI Express can carry to the host's memory.
    pub const CROSSES_BUS: Flags = Flags(1 << 27);
    /// An image atomic whose data has the expected value after the new one.
    pub const COMPARES_AND_SWAPS: Flags = Flags(1 << 28);
    /// A formatted buffer access whose channels have 16 bits.
    pub const D16: Flags = Flags(1 << 29);
    /// The optional parts of an image's address, in their order. The last two are one or the other.
    pub const TEXEL_OFFSETS: Flags = Flags(1 << 30);
    pub const BIAS: Flags = Flags(1 << 31);
    pub const DEPTH_COMPARE: Flags = Flags(1 << 32);
    pub const GRADIENTS: Flags = Flags(1 << 33);
    pub const LEVEL: Flags = Flags(1 << 34);
    pub const LEVEL_CLAMP: Flags = Flags(1 << 35);
    /// The bits of `neg` say which of its integer factors are signed.
    pub const SIGNS_IN_NEG: Flags = Flags(1 << 36);
    /// It computes the function of three bits that `bitop3` tabulates.
    pub const TRUTH_TABLE: Flags = Flags(1 << 37);
    /// A load whose data goes to LDS, from the address in `m0` on, and not to registers.
    pub const FILLS_LDS: Flags = Flags(1 << 38);
    /// One of the `v_permlane` instructions.
    pub const PERMUTES_LANES: Flags = Flags(1 << 39);
    /// It has no DPP form, though its operands would allow one.
    pub const NO_DPP: Flags = Flags(1 << 40);
    /// Groups of lanes load the rows of a matrix, and each lane gets a column.
    pub const TRANSPOSES: Flags = Flags(1 << 41);
    /// Only inline assembly gives it, and the emulator does not run it.
    pub const OPAQUE: Flags = Flags(1 << 42);
    /// Scalar memory instructions with the number `offset0` in place of data. A probe's is written
    /// first, and a prefetch's last.
    pub const PROBES: Flags = Flags(1 << 43);
    pub const PREFETCHES: Flags = Flags(1 << 44);

    pub const fn with(self, other: Flags) -> Flags {
        Flags(self.0 | other.0)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct OperandDef {
    pub slot: Slot,
    pub kind: Kind,
    /// The size of the value: 1 for a lane mask or SCC, and 0 for an image's data and address
    /// and for some matrices, whose lengths vary.
    pub bits: u16,
    pub number: Number,
    /// For a source, the result that must be given the same register.
    pub tied: Option<u8>,
    /// For a result, that it may not overlap a source.
    pub early_clobber: bool,
    /// It may be [`Operand::Off`](crate::Operand::Off).
    pub optional: bool,
    /// It lies in half of a register, which from RDNA 3 on an encoding can name.
    pub is_half: bool,
    pub file: File,
}

/// Where an operand's vector registers lie. From gfx90a on, a memory instruction's data and result
/// may also lie in accumulation registers, if they all do.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum File {
    Vgpr,
    Agpr,
    /// A matrix product's `src2` and result lie in one file, which on gfx908 is the AGPRs.
    Either,
}

impl OperandDef {
    pub const fn name(&self) -> &'static str {
        self.slot.name()
    }

    /// Registers that it takes; 0 where that varies.
    pub fn dwords(&self, target: &Target) -> u8 {
        match self.kind {
            Kind::Mask => target.mask_dwords(),
            _ => self.bits.div_ceil(32) as u8,
        }
    }

    /// Whether `neg` and `abs` mean something for it.
    pub const fn is_float(&self) -> bool {
        matches!(self.number, Number::Float | Number::PackedFloat | Number::Mixed)
    }
}

named_enum! {
    /// An operand's role, which is also its name in the instruction's meaning.
    Slot {
        Dst = "dst",
        /// The second result of `v_swap_b32`.
        Dst1 = "dst1",
        /// A lane mask result: a comparison or a carry.
        Sdst = "sdst",
        Src0 = "src0",
        Src1 = "src1",
        Src2 = "src2",
        Src3 = "src3",
        /// A lane mask source: a condition or a carry.
        Mask = "mask",
        /// A constant that is always a literal.
        K = "k",
        /// What the result's register held before.
        Old = "old",
        Scc = "scc",
        M0 = "m0",
        Vcc = "vcc",
        Addr = "addr",
        Data = "data",
        Data1 = "data1",
        Saddr = "saddr",
        Soffset = "soffset",
        Rsrc = "rsrc",
        Sampler = "sampler",
        /// The exponents that scale a matrix product's factors.
        Scale0 = "scale0",
        Scale1 = "scale1",
    }
}

impl Slot {
    pub const SOURCES: [Slot; 4] = [Slot::Src0, Slot::Src1, Slot::Src2, Slot::Src3];
}

/// What an operand may be.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Kind {
    Vgpr,
    /// A scalar register, never a constant.
    Sgpr,
    /// A scalar register or a constant.
    Scalar,
    /// A VGPR, a scalar register or a constant, within the constant bus's limit.
    Any,
    /// Scalar registers that hold one bit a lane.
    Mask,
    Scc,
    /// This register only. `vcc` as a lane mask has a size of 1 bit.
    Fixed(Reg),
    /// A constant only.
    Literal,
}

/// How an instruction reads an operand, which decides its inline constants and its modifiers.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Number {
    /// Unsigned, or plain bits.
    Unsigned,
    Signed,
    Float,
    /// Two integers.
    PackedInt,
    /// Two floats.
    PackedFloat,
    /// An f32, or either f16 half, as `op_sel_hi` says.
    Mixed,
}
