//! Stands in for lld where it would compile bitcode, as under `-fgpu-rdc`. lld links and optimises
//! the bitcode, egisel compiles the result, and lld links that in the bitcode's place.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use super::backend::{Backend, Request};
use super::{CcArgs, Scratch, command, pass_on, prepend, wait_for};
use crate::cli::failure::Failure;
use crate::cli::{Installation, output};

const BITCODE: &[u8] = b"BC\xc0\xde";

/// Writes scripts with lld's names, and gives the `COMPILER_PATH` by which clang finds them.
pub fn stand_in(
    args: &CcArgs,
    installation: &Installation,
    folder: &Scratch,
) -> Result<Option<OsString>, Failure> {
    for name in ["lld", "ld.lld"] {
        let found = args.driver(&format!("-print-prog-name={name}")).output();
        // clang gives the bare name of a program that it does not find.
        let Some(found) = found.ok().filter(|it| it.stdout.contains(&b'/')) else { continue };
        let real = OsStr::from_bytes(found.stdout.trim_ascii_end());
        let warned = folder.join("warned");
        args.script(
            installation,
            &["--as-linker".as_ref(), warned.as_ref(), real],
            &folder.join(name),
        )?;
    }
    prepend([folder.0.path().into()], "COMPILER_PATH").map(Some)
}

fn plugin_options(words: &[OsString]) -> impl DoubleEndedIterator<Item = &str> {
    let flags = words.iter().filter_map(|word| word.to_str());
    flags.filter_map(|flag| flag.trim_start_matches('-').strip_prefix("plugin-opt="))
}

/// The GPU that a linker's command names.
pub fn processor(words: &[OsString]) -> Option<&str> {
    let name = plugin_options(words).rev().find_map(|option| option.strip_prefix("mcpu="));
    name.filter(|name| name.starts_with("gfx"))
}

/// The words of a response file, or the word itself.
fn expand(word: &OsString) -> Vec<OsString> {
    let text = word.as_bytes().strip_prefix(b"@").map(|name| fs::read(OsStr::from_bytes(name)));
    match text.and_then(|text| shlex::bytes::split(&text.ok()?)) {
        Some(words) => words.into_iter().map(OsString::from_vec).collect(),
        None => vec![word.clone()],
    }
}

/// Whether it names bitcode, or an archive with some.
fn holds_bitcode(word: &OsString) -> bool {
    Path::new(word).is_file()
        && fs::read(word).is_ok_and(|bytes| {
            bytes.starts_with(BITCODE)
                || bytes.starts_with(b"!<arch>") && bytes.windows(4).any(|it| it == BITCODE)
        })
}

pub fn link(args: &CcArgs) -> Result<(), Failure> {
    let words: Vec<OsString> = args.command.iter().flat_map(expand).collect();
    let inputs = processor(&words).map(|_| words.iter().filter(|word| holds_bitcode(word)));
    let bitcode: Vec<&OsString> = inputs.into_iter().flatten().collect();
    if bitcode.is_empty() {
        return pass_on(&args.command);
    }
    let all = |prefix| plugin_options(&words).filter_map(move |it| it.strip_prefix(prefix));
    let request = Request {
        name: "the linked device code".as_ref(),
        processor: processor(&words),
        features: all("-mattr=").collect::<Vec<_>>().join(","),
        level: all("O").next_back(),
        contraction: egisel::Contraction::On,
        obstacle: all("thinlto").next().map(|_| "ThinLTO is not supported"),
    };

    let (folder, mut backend) = (Scratch::new()?, Backend::new(args)?);
    let (ir, object) = (folder.join("linked.bc"), folder.join("linked.o"));
    if request.obstacle.is_none() {
        // In one piece, and with the variables in LDS left for egisel to place.
        let mut optimise = command(&args.command);
        optimise.args(["-plugin-opt=emit-llvm", "--lto-partitions=1"]);
        wait_for(optimise.arg("-plugin-opt=-amdgpu-enable-lower-module-lds=0").arg("-o").arg(&ir))?;
    }
    if let Some(program) = backend.compile(&ir, &request)? {
        output::write(&object, program.object())?;
        let others: Vec<_> = words.iter().filter(|word| !bitcode.contains(word)).cloned().collect();
        let why = match command(&others).arg(&object).output() {
            Ok(linked) if linked.status.success() => return Ok(()),
            Ok(failed) => String::from_utf8_lossy(&failed.stderr).into_owned(),
            Err(error) => error.to_string(),
        };
        backend.give_way(&request, why.lines().next().unwrap_or("lld does not link the result"))?;
    }
    wait_for(&mut command(&args.command))
}
