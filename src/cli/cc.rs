//! `egisel cc`: clang's driver says which jobs it would run, and egisel takes over those that make
//! AMDGPU code. Where the linker makes it, the driver runs as usual, and finds egisel in lld's place.

mod backend;
mod cache;
mod jobs;
mod linker;

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use clap::builder::FalseyValueParser;
use tempfile::TempDir;

use super::Installation;
use super::failure::{Failure, note};
use backend::Backend;
use jobs::Job;

const EXAMPLES: &str = "Examples:
  egisel cc clang++ -x hip --offload-arch=gfx942 -O3 -c kernel.hip
  cmake -B build -DCMAKE_HIP_COMPILER_LAUNCHER='egisel;cc' -DCMAKE_HIP_LINKER_LAUNCHER='egisel;cc'";

/// Run clang with egisel as its AMDGPU back end
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct CcArgs {
    /// Fail where egisel refuses, instead of leaving the code to LLVM
    #[arg(long, env = "EGISEL_STRICT", value_parser = FalseyValueParser::new())]
    strict: bool,
    /// Compile each function in several ways, and keep the best
    #[arg(long)]
    search: bool,
    /// A rule file, or a folder of them, to add to the built-in rules
    #[arg(long, value_name = "PATH")]
    rules: Vec<PathBuf>,
    /// Apply those rules even where they have no proof
    #[arg(long)]
    trust_rules: bool,
    /// The command is lld's. Of those that one driver runs, the first to make this file may warn.
    #[arg(long, hide = true)]
    as_linker: Option<PathBuf>,
    /// The compiler and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMPILER")]
    command: Vec<OsString>,
}

pub fn run(args: CcArgs, installation: &Installation) -> Result<(), Failure> {
    if args.as_linker.is_some() {
        return linker::link(&args);
    }
    if Path::new(&args.command[0]).file_name() == Some("ccache".as_ref()) {
        return cache::run(&args, installation);
    }
    let folder = Scratch::new()?;
    let jobs = args.jobs(&folder);
    let (compiles, links) = (jobs.iter().any(Job::compiles), jobs.iter().any(Job::may_link));
    if !compiles && !links {
        drop(folder);
        return pass_on(&args.command);
    }
    let search = if links { linker::stand_in(&args, installation, &folder)? } else { None };
    let execute = |mut command: Command| {
        wait_for(command.envs(search.iter().map(|folders| ("COMPILER_PATH", folders))))
    };
    if !compiles {
        return execute(command(&args.command));
    }

    // For the driver's own warnings, and for what it writes itself.
    wait_for(args.driver("-fdriver-only").stdout(Stdio::null()))?;
    let mut backend = Backend::new(&args)?;
    for job in &jobs {
        match job.compiles() {
            true => job.compile(&mut backend, &folder.join("device.ll"))?,
            false => execute(command(&job.0))?,
        }
    }
    Ok(())
}

impl CcArgs {
    /// The user's command with one more flag.
    fn driver(&self, flag: &str) -> Command {
        let flags = self.command.iter().take_while(|word| *word != "--").count().max(1);
        let mut driver = command(&self.command[..flags]);
        driver.arg(flag).args(&self.command[flags..]).stdin(Stdio::null());
        driver
    }

    /// With their temporary files in `folder`. A command that clang's driver does not take has none.
    fn jobs(&self, folder: &Scratch) -> Vec<Job> {
        if self.command.iter().any(|word| word == "-###" || word == "-fdriver-only") {
            return Vec::new();
        }
        let printed = self.driver("-###").env("TMPDIR", folder.0.path()).output().ok();
        let printed = printed.filter(|output| output.status.success());
        printed.map_or_else(Vec::new, |output| jobs::parse(&output.stderr))
    }

    /// The flags that `egisel compile` has too, for a command that may run in another folder.
    fn shared_flags(&self) -> Vec<OsString> {
        let absolute = |path: &PathBuf| std::path::absolute(path).unwrap_or_else(|_| path.clone());
        let rules = self.rules.iter().flat_map(|path| ["--rules".into(), absolute(path).into()]);
        let switches = [(self.trust_rules, "--trust-rules"), (self.search, "--search")];
        rules.chain(switches.into_iter().filter(|it| it.0).map(|it| it.1.into())).collect()
    }

    /// Writes a script that runs this command again, with `more` and then its own arguments.
    fn script(
        &self,
        installation: &Installation,
        more: &[&OsStr],
        path: &Path,
    ) -> Result<(), Failure> {
        let mut words = installation.command.clone();
        words.push("cc".into());
        words.extend(self.shared_flags().into_iter().chain(self.strict.then(|| "--strict".into())));
        words.extend(more.iter().map(OsString::from));
        let text = [b"#!/bin/sh\nexec ", &quote(&words)[..], b" \"$@\"\n"].concat();
        fs::write(path, text)
            .and_then(|()| fs::set_permissions(path, fs::Permissions::from_mode(0o700)))
            .map_err(|error| unwritable(path, error))
    }
}

/// A folder of our own, which goes when the command ends.
struct Scratch(TempDir);

impl Scratch {
    fn new() -> Result<Scratch, Failure> {
        let folder = TempDir::with_prefix("egisel-");
        folder.map(Scratch).map_err(|error| unwritable(&env::temp_dir(), error))
    }

    fn join(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }
}

fn unwritable(path: &Path, error: io::Error) -> Failure {
    Failure::refused(format!("cannot write {}: {error}", path.display()))
}

/// The words as a shell would read them back.
fn quote(words: &[OsString]) -> Vec<u8> {
    let words = words.iter().map(|word| word.as_encoded_bytes());
    shlex::bytes::try_join(words).expect("no argument holds a zero byte")
}

/// A list of folders or files, as in `PATH`, with `first` before those of the variable.
fn prepend(first: impl IntoIterator<Item = PathBuf>, variable: &str) -> Result<OsString, Failure> {
    let others = env::var_os(variable).filter(|list| !list.is_empty());
    env::join_paths(first.into_iter().chain(others.iter().flat_map(env::split_paths)))
        .map_err(|error| Failure::refused(format!("cannot set {variable}: {error}")))
}

fn command(words: &[OsString]) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

/// With a shell's status for a command that cannot be run.
fn unrunnable(program: &OsStr, error: io::Error) -> Failure {
    note(&format!("egisel: cannot run {}: {error}", program.display()));
    Failure::Exited(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 })
}

/// Gives this process over to the command.
fn pass_on(words: &[OsString]) -> Result<(), Failure> {
    Err(unrunnable(&words[0], command(words).exec()))
}

fn wait_for(command: &mut Command) -> Result<(), Failure> {
    let status = command.status().map_err(|error| unrunnable(command.get_program(), error))?;
    match status.code() {
        Some(0) => Ok(()),
        Some(code) => Err(Failure::Exited(code as u8)),
        None => {
            note(&format!("egisel: {} ended with {status}", command.get_program().display()));
            Err(Failure::Exited(128 + status.signal().unwrap_or(0) as u8))
        }
    }
}
