//! Reads attributes, attribute groups and calling conventions.

use super::lexer::{Kind, NO_NUMBER};
use super::parser::Parser;
use super::tables::{Groups, Written};
use crate::{Attrs, AttrsId, CallingConv, Error, IntRange, ParamAttrs, Result, Value};

impl Groups {
    /// Like LLVM, this takes a group that is never defined for an empty one.
    fn resolve(&self, written: &Written) -> Attrs {
        let groups = written.groups.iter().filter_map(|group| self.defined.get(group));
        Attrs(groups.chain([&written.inline]).flat_map(|attrs| attrs.0.iter().cloned()).collect())
    }
}

/// The bare words that are attributes of a function. Any other word ends the list.
#[rustfmt::skip]
const FUNCTION_ATTRIBUTES: &[&str] = &[
    "alignstack", "allockind", "allocsize", "alwaysinline", "argmemonly", "builtin", "cold", "convergent",
    "coro_elide_safe", "coro_only_destroy_when_complete", "disable_sanitizer_instrumentation", "flatten",
    "fn_ret_thunk_extern", "hot", "hybrid_patchable", "inaccessiblemem_or_argmemonly", "inaccessiblememonly",
    "inlinehint", "jumptable", "memory", "minsize", "mustprogress", "naked", "nobuiltin", "nocallback",
    "nocf_check", "nocreateundeforpoison", "nodivergencesource", "noduplicate", "nofree", "noimplicitfloat",
    "noinline", "noipa", "nomerge", "nonlazybind", "nooutline", "noprofile", "norecurse", "noredzone", "noreturn",
    "nosanitize_bounds", "nosanitize_coverage", "nosync", "nounwind", "null_pointer_is_valid", "optdebug",
    "optforfuzzing", "optnone", "optsize", "preallocated", "presplitcoroutine", "readnone", "readonly",
    "returns_twice", "safestack", "sanitize_address", "sanitize_alloc_token", "sanitize_hwaddress",
    "sanitize_memory", "sanitize_memtag", "sanitize_numerical_stability", "sanitize_realtime",
    "sanitize_realtime_blocking", "sanitize_thread", "sanitize_type", "shadowcallstack", "skipprofile",
    "speculatable", "speculative_load_hardening", "ssp", "sspreq", "sspstrong", "strictfp", "uwtable",
    "vscale_range", "willreturn", "writeonly",
];

/// The mask of one of `nofpclass`'s words.
fn float_class(word: &str) -> Option<u16> {
    const CLASSES: [(&str, u16); 16] = [
        ("snan", 1),
        ("qnan", 2),
        ("ninf", 4),
        ("nnorm", 8),
        ("nsub", 0x10),
        ("nzero", 0x20),
        ("pzero", 0x40),
        ("psub", 0x80),
        ("pnorm", 0x100),
        ("pinf", 0x200),
        ("nan", 3),
        ("inf", 0x204),
        ("norm", 0x108),
        ("sub", 0x90),
        ("zero", 0x60),
        ("all", 0x3ff),
    ];
    CLASSES.iter().find(|class| class.0 == word).map(|class| class.1).or_else(|| word.parse().ok())
}

/// What `denormal_fpenv(results|sources, float: ...)` says, as the attributes that it succeeds.
fn denormal_modes(text: &str) -> Option<Vec<(String, String)>> {
    let older = |word: &str| match word.trim() {
        "preservesign" => Some("preserve-sign"),
        "positivezero" => Some("positive-zero"),
        "ieee" => Some("ieee"),
        "dynamic" => Some("dynamic"),
        _ => None,
    };
    let attribute = |part: &str| {
        let (name, mode) = match part.split_once(':') {
            Some((ty, mode)) => ((ty.trim() == "float").then_some("denormal-fp-math-f32")?, mode),
            None => ("denormal-fp-math", part),
        };
        let (results, sources) = mode.split_once('|').unwrap_or((mode, mode));
        Some((name.to_owned(), format!("{},{}", older(results)?, older(sources)?)))
    };
    text.split(',').map(attribute).collect()
}

impl Parser<'_> {
    pub fn calling_convention(&mut self) -> Result<CallingConv> {
        use CallingConv::*;
        let (pos, word) = (self.pos(), self.word());
        let conv = match word {
            "ccc" | "fastcc" | "coldcc" | "spir_func" => C,
            "amdgpu_kernel" | "spir_kernel" => Kernel,
            "amdgpu_gfx" => Gfx,
            "amdgpu_gfx_whole_wave" => GfxWholeWave,
            "amdgpu_vs" => Vs,
            "amdgpu_gs" => Gs,
            "amdgpu_ps" => Ps,
            "amdgpu_cs" => Cs,
            "amdgpu_hs" => Hs,
            "amdgpu_es" => Es,
            "amdgpu_ls" => Ls,
            "amdgpu_cs_chain" => CsChain,
            "amdgpu_cs_chain_preserve" => CsChainPreserve,
            _ if word == "cc"
                || word.strip_prefix("cc").is_some_and(|n| n.parse::<u64>().is_ok()) =>
            {
                self.bump();
                return match word[2..].parse().or_else(|_| self.unsigned())? {
                    0 | 8 | 9 | 75 => Ok(C),
                    76 | 91 => Ok(Kernel),
                    87 => Ok(Vs),
                    88 => Ok(Gs),
                    89 => Ok(Ps),
                    90 => Ok(Cs),
                    93 => Ok(Hs),
                    95 => Ok(Ls),
                    96 => Ok(Es),
                    100 => Ok(Gfx),
                    n => Err(Error::new(pos, format!("calling convention {n} is not supported"))),
                };
            }
            _ if word.ends_with("cc") || word.starts_with("ptx_") => {
                return self.fail(format!("the calling convention `{word}` is not supported"));
            }
            _ => return Ok(C),
        };
        self.bump();
        Ok(conv)
    }

    fn parenthesised<T>(&mut self, read: fn(&mut Self) -> Result<T>) -> Result<T> {
        self.need(b'(')?;
        let value = read(self)?;
        self.need(b')').map(|()| value)
    }

    /// `i32 0, 1024`
    fn range(&mut self) -> Result<Option<IntRange>> {
        let ty = self.value_type()?;
        let low = self.constant(ty)?;
        self.need(b',')?;
        let high = self.constant(ty)?;
        let bound =
            |id| self.module.const_int(Value::Const(id)).filter(|_| self.module.bits(ty) <= 64);
        let range = bound(low).zip(bound(high)).filter(|(low, high)| low != high);
        Ok(range.map(|(low, high)| IntRange { low, high }))
    }

    /// The attributes of a parameter, argument or result, if any are next.
    #[inline]
    pub fn param_attrs(&mut self) -> Result<Option<ParamAttrs>> {
        if !matches!(self.token.kind, Kind::Word | Kind::String) {
            return Ok(None);
        }
        let mut attrs = ParamAttrs::default();
        while self.param_attr(&mut attrs)? {}
        Ok(Some(attrs))
    }

    fn param_attr(&mut self, attrs: &mut ParamAttrs) -> Result<bool> {
        if self.token.kind == Kind::String {
            let pos = self.token.pos();
            return match self.string_attribute()?.0.as_str() {
                name @ "amdgpu-hidden-argument" => Err(crate::Error::new(
                    pos,
                    format!("the attribute \"{name}\" is not supported"),
                )),
                _ => Ok(true),
            };
        }
        let before = self.token;
        let word = self.word();
        self.bump();
        match word {
            "noundef" => attrs.noundef = true,
            "zeroext" => attrs.zeroext = true,
            "signext" => attrs.signext = true,
            "inreg" => attrs.inreg = true,
            "noalias" => attrs.noalias = true,
            "nonnull" => attrs.nonnull = true,
            "readonly" => attrs.readonly = true,
            "writeonly" => attrs.writeonly = true,
            "readnone" => (attrs.readonly, attrs.writeonly) = (true, true),
            "align" if self.at(b'(') => attrs.align = Some(self.parenthesised(Self::alignment)?),
            "align" => attrs.align = Some(self.alignment()?),
            "dereferenceable" => attrs.dereferenceable = self.parenthesised(Self::unsigned)?,
            "byval" => attrs.byval = Some(self.parenthesised(Self::sized_type)?),
            "byref" => attrs.byref = Some(self.parenthesised(Self::sized_type)?),
            "sret" => attrs.sret = Some(self.parenthesised(Self::sized_type)?),
            "elementtype" => attrs.elementtype = Some(self.parenthesised(Self::any_type)?),
            "range" => attrs.range = self.parenthesised(Self::range)?,
            "nofpclass" => {
                let classes = self.skip_brackets()?.split_whitespace().map(float_class);
                let Some(mask) = classes.into_iter().try_fold(0, |all, one| Some(all | one?))
                else {
                    return Err(Error::new(before.pos(), "unknown class in `nofpclass`"));
                };
                attrs.nofpclass = mask;
            }
            "captures" | "dereferenceable_or_null" | "initializes" | "alignstack" => {
                self.skip_brackets()?;
            }
            "dead_on_return" if self.at(b'(') => drop(self.skip_brackets()?),
            "nocapture" | "immarg" | "returned" | "nofree" | "nest" | "noext" | "writable"
            | "dead_on_unwind" | "dead_on_return" | "allocalign" | "allocptr" | "swiftself"
            | "swiftasync" => {}
            "inalloca" | "preallocated" | "swifterror" => {
                return Err(Error::new(before.pos(), format!("`{word}` is not supported")));
            }
            _ => {
                self.token = before;
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn string_attribute(&mut self) -> Result<(String, String)> {
        Ok((self.string()?, if self.eat(b'=') { self.string()? } else { String::new() }))
    }

    /// Adds the function attributes that are next to `written`.
    pub fn function_attrs(&mut self, written: &mut Written, in_group: bool) -> Result<()> {
        loop {
            let attribute = match (self.token.kind, self.word()) {
                (Kind::Hash, _) if self.token.number != NO_NUMBER && !in_group => {
                    written.groups.push(self.bump().number as u32);
                    continue;
                }
                (Kind::String, _) => self.string_attribute()?,
                (Kind::Word, "denormal_fpenv") => {
                    let (pos, modes) = (self.bump().pos(), self.skip_brackets()?);
                    let modes = denormal_modes(modes)
                        .ok_or(Error::new(pos, "`denormal_fpenv` is malformed"))?;
                    written.inline.0.extend(modes);
                    continue;
                }
                // The next instruction comes straight after a call's attributes.
                (_, "store" | "br" | "call" | "tail" | "ret" | "fence" | "switch") => return Ok(()),
                (Kind::Word, word)
                    if in_group && word == "align" || FUNCTION_ATTRIBUTES.contains(&word) =>
                {
                    self.bump();
                    let value = match self.token.kind {
                        Kind::Punct(b'(') => self.skip_brackets()?.to_owned(),
                        Kind::Punct(b'=') if in_group => {
                            self.bump();
                            self.unsigned()?.to_string()
                        }
                        _ => String::new(),
                    };
                    (word.to_owned(), value)
                }
                _ => return Ok(()),
            };
            written.inline.0.push(attribute);
        }
    }

    /// `#0 = { ... }`
    pub fn attribute_group(&mut self) -> Result<()> {
        let token = self.need_kind(Kind::Hash, "a group's number")?;
        self.need(b'=')?;
        self.need(b'{')?;
        let mut written = Written::default();
        self.function_attrs(&mut written, true)?;
        if !self.eat(b'}') {
            return self.expected("a function attribute or `}`");
        }
        self.groups.defined.entry(token.number as u32).or_default().0.extend(written.inline.0);
        Ok(())
    }

    pub fn call_attrs(&mut self, written: Written) -> AttrsId {
        if written == Written::default() {
            return AttrsId(0);
        }
        let next = AttrsId(self.groups.of_calls.len() as u32 + 1);
        *self.groups.of_calls.entry(written).or_insert(next)
    }

    pub fn resolve_groups(&mut self) {
        let groups = &self.groups;
        for (function, written) in self.module.functions.iter_mut().zip(&groups.of_functions) {
            function.attrs = groups.resolve(written);
        }
        self.module.call_attrs.resize(groups.of_calls.len() + 1, Attrs::default());
        for (written, id) in &groups.of_calls {
            self.module.call_attrs[id.index()] = groups.resolve(written);
        }
    }
}
