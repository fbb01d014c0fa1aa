//! The jobs of clang's driver.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use egisel::Contraction;

use super::backend::{Backend, Request};
use super::{command, linker, wait_for};
use crate::cli::failure::Failure;
use crate::cli::output;

/// A program and its arguments.
#[derive(Debug, PartialEq)]
pub struct Job(pub Vec<OsString>);

/// Reads what `clang -###` prints. A job's line starts with a space, and has each word in quotes,
/// where a backslash escapes and a line may end.
pub fn parse(printed: &[u8]) -> Vec<Job> {
    let (mut jobs, mut rest) = (Vec::new(), printed);
    while !rest.is_empty() {
        let mut words = Vec::new();
        while let Some(quoted) = rest.strip_prefix(b" \"") {
            let (mut word, mut bytes) = (Vec::new(), quoted.iter());
            while let Some(&byte) = bytes.next().filter(|&&byte| byte != b'"') {
                word.extend(if byte == b'\\' { bytes.next().copied() } else { Some(byte) });
            }
            words.push(OsString::from_vec(word));
            rest = bytes.as_slice();
        }
        jobs.extend((!words.is_empty()).then_some(Job(words)));
        rest = rest.splitn(2, |&byte| byte == b'\n').nth(1).unwrap_or_default();
    }
    jobs
}

impl Job {
    fn words(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().filter_map(|word| word.to_str())
    }

    fn values(&self, flag: &str) -> impl DoubleEndedIterator<Item = &OsStr> {
        self.0.windows(2).filter(move |pair| pair[0] == flag).map(|pair| &*pair[1])
    }

    /// Where the last word that says what to make is.
    fn action(&self) -> Option<usize> {
        const ACTIONS: [&str; 6] =
            ["-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc", "-E", "-fsyntax-only"];
        self.0.iter().rposition(|word| ACTIONS.iter().any(|action| word == action))
    }

    /// Whether it runs LLVM's AMDGPU back end in the compiler.
    pub fn compiles(&self) -> bool {
        let is_gpu = |triple: &str| triple.starts_with("amdgcn") || triple.starts_with("amdgpu");
        self.0.get(1).is_some_and(|word| word == "-cc1")
            && self.values("-triple").filter_map(OsStr::to_str).any(is_gpu)
            && self.action().is_some_and(|at| self.0[at] == "-emit-obj" || self.0[at] == "-S")
    }

    /// Whether it may run that back end in the linker.
    pub fn may_link(&self) -> bool {
        self.0[0].as_encoded_bytes().ends_with(b"linker-wrapper")
            || linker::processor(&self.0).is_some()
    }

    /// Has clang write its optimised IR to `ir`, and compiles that.
    pub fn compile(&self, backend: &mut Backend, ir: &Path) -> Result<(), Failure> {
        let output_at = self.0.iter().rposition(|word| word == "-o");
        let (Some(action), Some(output_at), [flags @ .., _, _, source]) =
            (self.action(), output_at.map(|at| at + 1), &self.0[..])
        else {
            return wait_for(&mut command(&self.0));
        };
        let mut front_end = self.0.clone();
        (front_end[action], front_end[output_at]) = ("-emit-llvm".into(), ir.into());
        wait_for(&mut command(&front_end))?;

        let text = |flag| self.values(flag).filter_map(OsStr::to_str);
        let last = |prefix| self.words().rev().find_map(move |word| word.strip_prefix(prefix));
        let request = Request {
            name: source,
            processor: text("-target-cpu").next_back(),
            features: text("-target-feature").collect::<Vec<_>>().join(","),
            level: last("-O"),
            contraction: last("-ffp-contract=")
                .and_then(|mode| mode.parse().ok())
                .unwrap_or(Contraction::On),
            obstacle: last("-fsanitize=").map(|_| "sanitizers are not supported"),
        };
        let written = Path::new(&self.0[output_at]);
        match backend.compile(ir, &request)? {
            Some(program) if self.0[action] == "-S" => output::write(written, program.listing()),
            Some(program) => output::write(written, program.object()),
            None => wait_for(command(flags).args(["-disable-llvm-passes", "-x", "ir"]).arg(ir)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_holds_any_byte() {
        let jobs = parse(
            b"clang \"22\"\n (in-process)\n \"a b\" \"\" \"\\\"\\$\\\\\n \\\"\xff\"\n \"c\"\n",
        );
        let words = [&b"a b"[..], b"", b"\"$\\\n \"\xff"].map(|it| OsString::from_vec(it.into()));
        assert_eq!(jobs, [Job(words.into()), Job(vec!["c".into()])]);
    }
}
