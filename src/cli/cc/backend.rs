//! Compiles what clang or lld has optimised, or says why LLVM must.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use annotate_snippets::Level;
use egisel::{Contraction, Error, Options, Place, Program};

use super::{CcArgs, quote};
use crate::cli::failure::{self, Failure};
use crate::cli::files::{self, Input};

/// What the command line says of one module.
pub struct Request<'a> {
    /// The file that the user knows it by.
    pub name: &'a OsStr,
    pub processor: Option<&'a str>,
    pub features: String,
    /// What follows `-O`.
    pub level: Option<&'a str>,
    pub contraction: Contraction,
    /// Why the command line rules egisel out, if it does.
    pub obstacle: Option<&'a str>,
}

pub struct Backend<'a> {
    args: &'a CcArgs,
    rules: egisel::Rules,
    /// A file gets one warning, however many processors it is compiled for.
    warned: Vec<OsString>,
}

impl<'a> Backend<'a> {
    pub fn new(args: &'a CcArgs) -> Result<Self, Failure> {
        let rules = files::load_rules(&args.rules, args.trust_rules)?;
        Ok(Backend { args, rules, warned: Vec::new() })
    }

    /// Gives nothing where LLVM is to compile it.
    pub fn compile(&mut self, ir: &Path, request: &Request) -> Result<Option<Program>, Failure> {
        if let Some(obstacle) = request.obstacle {
            return self.give_way(request, obstacle).map(|()| None);
        }
        let options = Options {
            processor: request.processor.map(str::to_owned),
            features: request.features.clone(),
            level: match request.level {
                Some("0") => 0,
                Some("1" | "g") => 1,
                _ => 3,
            },
            contraction: request.contraction,
            search: self.args.search,
            rules: self.rules.clone(),
            ..Options::default()
        };
        let source = Input::read(ir)?.bytes;
        let error = match egisel::compile(&source, &options) {
            Ok(program) => {
                let input = Input { name: request.name.display().to_string(), bytes: source };
                program.warnings().iter().for_each(|warning| input.warn(warning));
                return Ok(Some(program));
            }
            Err(error) => error,
        };
        let mut why = error.to_string();
        if let [Some(Place { function: Some(function), .. })] =
            &Place::of_each(std::slice::from_ref(&error), &source)[..]
        {
            why += &format!(", in `{function}`");
        }
        if let Error::Internal(_) = error {
            why += &match self.reproducer(&source, &options) {
                Ok(path) => format!("; {} reproduces it", path.display()),
                Err(error) => format!("; no file could be written to reproduce it: {error}"),
            };
        }
        self.give_way(request, &why).map(|()| None).map_err(|failure| match (error, failure) {
            (Error::Internal(_), Failure::Refused(text)) => Failure::Internal(text),
            (_, failure) => failure,
        })
    }

    /// Warns that LLVM will compile it, or fails if that is not allowed.
    pub fn give_way(&mut self, request: &Request, why: &str) -> Result<(), Failure> {
        let (name, processor) = (request.name.display(), request.processor.unwrap_or("the GPU"));
        if self.args.strict {
            let message = format!("egisel cannot compile {name} for {processor}: {why}");
            return Err(Failure::refused(message));
        }
        let is_first =
            self.args.as_linker.as_ref().is_none_or(|mark| File::create_new(mark).is_ok());
        if is_first && !self.warned.iter().any(|warned| warned == request.name) {
            self.warned.push(request.name.into());
            let message = format!("egisel leaves {name} for {processor} to LLVM: {why}");
            failure::note(&failure::plain(Level::WARNING, &message));
        }
        Ok(())
    }

    /// Keeps the IR, under a comment with the command that compiles it.
    fn reproducer(&self, source: &[u8], options: &Options) -> io::Result<PathBuf> {
        let (mut file, path) =
            tempfile::Builder::new().prefix("egisel-").suffix(".ll").tempfile()?.keep()?;
        let flags = [
            format!("-O{}", options.level),
            format!("--mattr={}", options.features),
            format!("--fp-contract={}", options.contraction.name()),
        ];
        let processor = options.processor.iter().map(|name| format!("--mcpu={name}"));
        let mut words = vec!["egisel".into(), "compile".into(), path.clone().into()];
        words.extend(processor.chain(flags).map(OsString::from).chain(self.args.shared_flags()));
        for line in quote(&words).split(|&byte| byte == b'\n') {
            file.write_all(&[b"; ", line, b"\n"].concat())?;
        }
        file.write_all(&egisel_llvm_ir::to_text(source).unwrap_or(source.into()))?;
        Ok(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reproducer_starts_with_its_command() {
        let args = CcArgs {
            strict: false,
            search: false,
            rules: Vec::new(),
            trust_rules: true,
            as_linker: None,
            command: Vec::new(),
        };
        let options = Options { contraction: Contraction::Fast, ..Options::new("gfx942") };
        let path = Backend::new(&args).unwrap().reproducer(b"@x = global i8 1", &options).unwrap();
        let text = std::fs::read_to_string(&path).unwrap();
        std::fs::remove_file(&path).unwrap();
        let (command, ir) = text.split_once('\n').unwrap();
        let flags = "--mcpu=gfx942 -O3 --mattr= --fp-contract=fast --trust-rules";
        let wanted = format!("; egisel compile {} {flags}", path.display());
        assert_eq!((command.replace('\'', ""), ir), (wanted, "@x = global i8 1"));
    }
}
