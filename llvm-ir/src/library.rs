//! Libraries to link from. Of one in bitcode, only the functions that a module needs are read.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use rustc_hash::FxHashSet;

use crate::{Error, Module, Pos, Result, bitcode, read};

/// A library that has been read in part this many times serves many modules, and is read whole.
const MOST_EXCERPTS: u32 = 32;

pub struct Library {
    bitcode: Vec<u8>,
    exports: FxHashSet<String>,
    excerpts: AtomicU32,
    /// `None` if some part of it cannot be read.
    whole: OnceLock<Option<Module>>,
}

impl Library {
    /// Takes text or bitcode. A fault in a function of bitcode is found when that is linked.
    pub fn read(source: &[u8]) -> Result<Library> {
        let excerpts = AtomicU32::new(0);
        if bitcode::is_bitcode(source) {
            let exports = bitcode::exports(source)?.into_iter().collect();
            return Ok(Library {
                bitcode: source.into(),
                exports,
                excerpts,
                whole: OnceLock::new(),
            });
        }
        let module = read(source)?;
        let exports = module.exports().map(|(name, _)| name.to_owned()).collect();
        Ok(Library { bitcode: Vec::new(), exports, excerpts, whole: Some(module).into() })
    }

    /// A module that has at least these definitions.
    fn with(&self, names: &BTreeSet<String>) -> Result<Cow<'_, Module>> {
        let is_busy = || self.excerpts.fetch_add(1, Ordering::Relaxed) >= MOST_EXCERPTS;
        if (self.whole.get().is_some() || is_busy())
            && let Some(whole) = self.whole.get_or_init(|| read(&self.bitcode).ok())
        {
            return Ok(Cow::Borrowed(whole));
        }
        Ok(Cow::Owned(read(bitcode::excerpt(&self.bitcode, names)?.as_bytes())?))
    }
}

impl Module {
    /// As [`Module::link`].
    pub fn link_libraries(&mut self, libraries: &[&Library]) -> Result<()> {
        let mut wanted = vec![BTreeSet::new(); libraries.len()];
        let mut parts: Vec<Option<Cow<Module>>> = vec![None; libraries.len()];
        // Each name comes with the declaration on whose behalf it is needed.
        let mut lacking: Vec<(String, Pos)> =
            self.imports().map(|(name, pos)| (name.into(), pos)).collect();
        while !lacking.is_empty() {
            let mut askers = vec![None; libraries.len()];
            for (name, pos) in std::mem::take(&mut lacking) {
                if let Some(index) = libraries.iter().position(|it| it.exports.contains(&name))
                    && wanted[index].insert(name)
                    && !matches!(parts[index], Some(Cow::Borrowed(_)))
                {
                    askers[index].get_or_insert(pos);
                }
            }
            for (index, pos) in
                askers.into_iter().enumerate().filter_map(|(at, it)| Some((at, it?)))
            {
                let part = libraries[index].with(&wanted[index]);
                let part =
                    part.map_err(|error| Error::new(pos, format!("in a library: {error}")))?;
                lacking.extend(part.imports().map(|(name, _)| (name.to_owned(), pos)));
                parts[index] = Some(part);
            }
        }
        self.link(&parts.iter().flatten().map(|part| &**part).collect::<Vec<_>>())
    }
}
