//! The text for names, strings, operators and flags.

use std::fmt::{self, Display, Formatter, Write};

use super::lookup;
use crate::Result;

pub struct Quoted<'a>(pub &'a [u8]);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for &byte in self.0 {
            match byte {
                b' '..=b'~' if byte != b'"' && byte != b'\\' => f.write_char(byte.into())?,
                _ => write!(f, "\\{byte:02X}")?,
            }
        }
        f.write_char('"')
    }
}

pub fn is_plain(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-._$".contains(&byte)
}

/// What follows `%` or `@`: quoted where it has to be.
pub struct Identifier<'a>(pub &'a [u8]);

impl Display for Identifier<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let starts_well = self.0.first().is_some_and(|first| !first.is_ascii_digit());
        if starts_well && self.0.iter().copied().all(is_plain) {
            f.write_str(&String::from_utf8_lossy(self.0))
        } else {
            Quoted(self.0).fmt(f)
        }
    }
}

/// What follows `!`, where there is no quoting.
pub fn metadata_name(bytes: &[u8]) -> String {
    let mut text = String::new();
    for &byte in bytes {
        if is_plain(byte) && !(text.is_empty() && byte.is_ascii_digit()) {
            text.push(byte.into());
        } else {
            put!(text, "\\{byte:02X}");
        }
    }
    text
}

/// The words of the bits that are set, each with a space before it.
#[derive(Clone, Copy)]
pub struct FlagWords(pub u64, pub &'static [&'static str]);

pub const FAST_MATH: &[&str] =
    &["fast", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"];
pub const GEP_FLAGS: &[&str] = &["inbounds", "nusw", "nuw"];
const WRAPPING: &[&str] = &["nuw", "nsw"];

impl Display for FlagWords {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        // `inbounds` says `nusw` too.
        let bits = if self.1 == GEP_FLAGS { self.0 & !((self.0 & 1) << 1) } else { self.0 };
        let mut set = self.1.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 == 1);
        set.try_for_each(|(_, word)| write!(f, " {word}"))
    }
}

/// A keyword, and the flags that it can have.
type Operator = (&'static str, &'static [&'static str]);

pub fn binary(code: u64, is_float: bool) -> Result<Operator> {
    const OPERATORS: [(&str, &str, &[&str]); 13] = [
        ("add", "fadd", WRAPPING),
        ("sub", "fsub", WRAPPING),
        ("mul", "fmul", WRAPPING),
        ("udiv", "udiv", &["exact"]),
        ("sdiv", "fdiv", &["exact"]),
        ("urem", "urem", &[]),
        ("srem", "frem", &[]),
        ("shl", "shl", WRAPPING),
        ("lshr", "lshr", &["exact"]),
        ("ashr", "ashr", &["exact"]),
        ("and", "and", &[]),
        ("or", "or", &["disjoint"]),
        ("xor", "xor", &[]),
    ];
    let &(integer, float, flags) = lookup(&OPERATORS, code, "binary operator")?;
    Ok(if is_float { (float, FAST_MATH) } else { (integer, flags) })
}

pub fn cast(code: u64) -> Result<Operator> {
    const CASTS: [Operator; 14] = [
        ("trunc", WRAPPING),
        ("zext", &["nneg"]),
        ("sext", &[]),
        ("fptoui", &[]),
        ("fptosi", &[]),
        ("uitofp", &["nneg"]),
        ("sitofp", &[]),
        ("fptrunc", FAST_MATH),
        ("fpext", FAST_MATH),
        ("ptrtoint", &[]),
        ("inttoptr", &[]),
        ("bitcast", &[]),
        ("addrspacecast", &[]),
        ("ptrtoaddr", &[]),
    ];
    lookup(&CASTS, code, "cast").copied()
}

/// The operator, and its predicate.
pub fn comparison(code: u64) -> Result<(Operator, &'static str)> {
    const FLOAT: [&str; 16] = [
        "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge",
        "ult", "ule", "une", "true",
    ];
    const INTEGER: [&str; 10] =
        ["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"];
    Ok(match code.checked_sub(32) {
        Some(code) => (("icmp", &["samesign"]), lookup(&INTEGER, code, "predicate")?),
        None => (("fcmp", FAST_MATH), lookup(&FLOAT, code, "predicate")?),
    })
}

pub fn ordering(code: u64) -> Result<&'static str> {
    let words = ["notatomic", "unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"];
    lookup(&words, code, "ordering").copied()
}

pub fn atomic_operation(code: u64) -> Result<&'static str> {
    const WORDS: &str = "xchg add sub and nand or xor max min umax umin fadd fsub fmax fmin \
        uinc_wrap udec_wrap usub_cond usub_sat fmaximum fminimum fmaximumnum fminimumnum";
    let word = usize::try_from(code).ok().and_then(|code| WORDS.split(' ').nth(code));
    word.ok_or_else(|| super::unsupported(format!("atomic operation {code} of the bitcode")))
}

/// A calling convention, with a space before it unless it is the default.
pub struct Convention(pub u64);

impl Display for Convention {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            0 => Ok(()),
            8 => f.write_str(" fastcc"),
            91 => f.write_str(" amdgpu_kernel"),
            104 => f.write_str(" amdgpu_cs_chain"),
            105 => f.write_str(" amdgpu_cs_chain_preserve"),
            124 => f.write_str(" amdgpu_gfx_whole_wave"),
            number => write!(f, " cc {number}"),
        }
    }
}

/// A separator and `align N`, from one more than the logarithm; nothing for 0.
pub struct Align(pub &'static str, pub u64);

impl Display for Align {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.1 {
            0 => Ok(()),
            code => write!(f, "{} align {}", self.0, 1u64 << (code - 1).min(63)),
        }
    }
}
