//! `egisel cc ccache COMPILER ...`: ccache goes first, and calls egisel when it misses.
//!
//! ccache's key leaves out its prefix command. So all that decides egisel's code goes into the key
//! as further files: egisel itself, the rules and the flags.

use std::fs;

use super::{CcArgs, Scratch, command, prepend, unwritable, wait_for};
use crate::cli::failure::Failure;
use crate::cli::{Installation, files};

pub fn run(args: &CcArgs, installation: &Installation) -> Result<(), Failure> {
    let folder = Scratch::new()?;
    let (launcher, flags) = (folder.join("egisel-cc"), folder.join("flags"));
    args.script(installation, &[], &launcher)?;
    fs::write(&flags, format!("{:?}", [args.strict, args.trust_rules, args.search]))
        .map_err(|error| unwritable(&flags, error))?;
    let keys = [installation.binary.clone(), flags].into_iter();
    let keys = prepend(keys.chain(files::rule_files(&args.rules)?), "CCACHE_EXTRAFILES")?;
    // ccache splits its prefix at spaces, so the script goes by its bare name.
    let search = prepend([folder.0.path().into()], "PATH")?;
    let mut ccache = command(&args.command);
    ccache.env("PATH", search).env("CCACHE_PREFIX", "egisel-cc");
    wait_for(ccache.env("CCACHE_EXTRAFILES", keys))
}
