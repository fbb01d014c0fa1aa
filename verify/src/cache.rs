//! Remembers finished work between runs. A cache that cannot be used only costs time.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::PathBuf;
use std::{env, fs};

/// A folder of files, each named by the hash of all that decided its contents.
#[derive(Clone, Debug)]
pub struct Cache {
    folder: PathBuf,
}

/// 128 bits of hash, in hexadecimal.
pub(super) fn key(value: &impl Hash) -> String {
    let half = |salt: u8| {
        let mut hasher = DefaultHasher::new();
        (salt, value).hash(&mut hasher);
        hasher.finish()
    };
    format!("{:016x}{:016x}", half(0), half(1))
}

impl Cache {
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    /// `$EGISEL_CACHE`, or else `egisel/verified` in the user's cache folder.
    pub fn of_user() -> Option<Self> {
        let usual = || dirs::cache_dir().map(|folder| folder.join("egisel/verified"));
        env::var_os("EGISEL_CACHE").map(PathBuf::from).or_else(usual).map(Self::new)
    }

    pub fn folder(&self) -> &std::path::Path {
        &self.folder
    }

    /// The contents under a key, unless they are missing or damaged.
    pub(super) fn get(&self, key: &str) -> Option<Vec<u8>> {
        let mut bytes = fs::read(self.folder.join(key)).ok()?;
        let (contents, sum) = bytes.split_last_chunk()?;
        let (length, intact) = (contents.len(), checksum(contents) == *sum);
        bytes.truncate(length);
        intact.then_some(bytes)
    }

    pub(super) fn put(&self, key: &str, contents: &[u8]) -> Option<()> {
        fs::create_dir_all(&self.folder).ok()?;
        let mut file = tempfile::NamedTempFile::new_in(&self.folder).ok()?;
        file.write_all(&[contents, &checksum(contents)].concat()).ok()?;
        file.persist(self.folder.join(key)).ok().map(drop)
    }
}

fn checksum(contents: &[u8]) -> [u8; 8] {
    let mut hasher = rustc_hash::FxHasher::default();
    hasher.write(contents);
    hasher.finish().to_le_bytes()
}
