//! Writing results: whole or not at all, and never over an input or another result.

use std::collections::HashMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::failure::Failure;

/// The kernel gives up on a longer chain of symbolic links.
const MOST_LINKS: usize = 40;

/// What a path leads to, however it is spelt.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    #[cfg(unix)]
    File {
        device: u64,
        inode: u64,
    },
    Name(PathBuf),
}

impl Identity {
    /// A device or a pipe has none: it keeps nothing that a write could destroy.
    fn of(path: &Path) -> Option<Identity> {
        match fs::metadata(path) {
            Ok(found) if !found.is_file() => None,
            #[cfg(unix)]
            Ok(found) => {
                use std::os::unix::fs::MetadataExt;
                Some(Identity::File { device: found.dev(), inode: found.ino() })
            }
            _ => destination(path).ok().map(Identity::Name),
        }
    }

    fn or_stream(path: &Path, stream: &str) -> Option<Identity> {
        Identity::of(if path == "-" { stream.as_ref() } else { path })
    }
}

/// Where a file made at `path` would be, with every link followed.
fn destination(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { break };
        let folder = fs::canonicalize(folder)?;
        match fs::read_link(&path) {
            Ok(next) => path = folder.join(next),
            Err(_) => return Ok(folder.join(name)),
        }
    }
    fs::canonicalize(path)
}

/// Whether a path names a stream that the process was started with.
fn is_stream(path: &Path) -> bool {
    ["-", "/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"]
        .iter()
        .any(|name| path.starts_with(name))
}

/// Refuses outputs of which one would change an input, or two would be one file.
pub fn check<'a>(
    inputs: impl IntoIterator<Item = &'a PathBuf>,
    outputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<(), Failure> {
    let name = |path: &Path, stream: &str| {
        if path == "-" { stream.to_owned() } else { path.display().to_string() }
    };
    let identified = |path: &'a PathBuf| Some((Identity::or_stream(path, "/dev/stdin")?, path));
    let read: HashMap<_, _> = inputs.into_iter().filter_map(identified).collect();
    let mut written = HashMap::new();
    for output in outputs {
        let Some(identity) = Identity::or_stream(output, "/dev/stdout") else { continue };
        let to = name(output, "standard output");
        if let Some(input) = read.get(&identity) {
            let from = name(input, "on standard input");
            return Err(Failure::usage(format!(
                "writing to {to} would overwrite the input {from}"
            )));
        }
        match written.insert(identity, output) {
            Some(other) if !is_stream(other) || !is_stream(output) => {
                let other = name(other, "standard output");
                return Err(Failure::usage(format!(
                    "two outputs would both be written to one file: {other} and {to}"
                )));
            }
            _ => {}
        }
    }
    Ok(())
}

/// Writes to standard output. A reader that has seen enough, such as `head`, is no failure.
pub fn print(bytes: impl AsRef<[u8]>) -> Result<(), Failure> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::refused(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes a file, or standard output for `-`. A file that a stream has open is written through it.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<(), Failure> {
    let (bytes, identity) = (bytes.as_ref(), Identity::of(path));
    let is_open_as = |stream: &str| identity.is_some() && identity == Identity::of(stream.as_ref());
    let written = if path == "-" || is_open_as("/dev/stdout") {
        return print(bytes);
    } else if is_open_as("/dev/stderr") {
        io::stderr().write_all(bytes)
    } else if is_stream(path) {
        fs::File::options().append(true).open(path).and_then(|mut file| file.write_all(bytes))
    } else {
        replace(path, bytes)
    };
    written.map_err(|error| Failure::refused(format!("cannot write {}: {error}", path.display())))
}

/// An older file is replaced only by a whole new one, unless that would part it from other names.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    #[cfg(unix)]
    if old
        .as_ref()
        .is_some_and(|old| !old.is_file() || std::os::unix::fs::MetadataExt::nlink(old) > 1)
    {
        return fs::write(path, bytes);
    }
    let path = destination(path)?;
    let folder = path.parent().unwrap_or(&path);
    let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    file.write_all(bytes)?;
    if let Some(old) = old {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.persist(&path).map(drop).map_err(|error| error.error)
}
