//! An input, taken as far as selection, and its text by lines.

use egisel::Options;
use egisel_egraph_isel::explain::Subject;
use egisel_isa::Target;
use egisel_llvm_ir::{Module, Pos};
use egisel_middle::Lowering;
use egisel_rule_lang::{RuleSet, closest};

use crate::cli::failure::Failure;
use crate::cli::files::Input;

pub struct Source<'a> {
    pub input: &'a Input,
    pub options: &'a Options,
    pub module: Module,
    pub target: Target,
    text: String,
    /// Where each line starts.
    starts: Vec<usize>,
    only: Option<String>,
}

impl<'a> Source<'a> {
    pub fn read(input: &'a Input, options: &'a Options) -> Result<Self, Failure> {
        let refuse = |error: egisel_llvm_ir::Error| input.failure(error.into());
        let text = egisel_llvm_ir::to_text(&input.bytes).map_err(refuse)?;
        let (module, mut warnings) =
            (options.read(&text).map_err(|it| input.failure(it))?, Vec::new());
        let target =
            options.target(&module, &mut warnings).map_err(|error| input.failure(error))?;
        warnings.iter().for_each(|warning| input.warn(warning));
        let text = String::from_utf8_lossy(&text).into_owned();
        let starts =
            [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Ok(Source { input, options, module, target, text, starts, only: None })
    }

    pub fn rules(&self) -> &'a RuleSet {
        self.options.rules.set()
    }

    pub fn restrict_to(&mut self, name: &str) -> Result<(), Failure> {
        let lowering = self.lowering()?;
        let names =
            || lowering.functions().iter().map(|&id| self.module.function(id).name.as_str());
        if !names().any(|known| known == name) {
            return Err(unknown("function", name, names()));
        }
        self.only = Some(name.to_owned());
        Ok(())
    }

    fn lowering(&self) -> Result<Lowering<'_>, Failure> {
        self.options.lowering(&self.module, &self.target).map_err(|error| self.input.failure(error))
    }

    /// Lowers each function that gets code, and asks something of its selection.
    pub fn ask<T>(
        &self,
        question: impl Fn(&egisel_llvm_ir::Function, Subject) -> Result<T, egisel_llvm_ir::Error>,
    ) -> Result<Vec<T>, Failure> {
        let lowering = self.lowering()?;
        let options = egisel_egraph_isel::Options::at(self.options.level);
        let (rules, target, name_at) = (self.rules(), &self.target, &|pos| self.name_at(pos));
        let functions = lowering.functions().iter().map(|&id| (id, self.module.function(id)));
        functions
            .filter(|(_, function)| self.only.as_ref().is_none_or(|only| *only == function.name))
            .map(|(id, source)| {
                let function = &lowering.lower(id, Default::default())?;
                question(source, Subject { function, rules, target, options: &options, name_at })
            })
            .collect::<Result<_, _>>()
            .map_err(|error| self.input.failure(error.into()))
    }

    /// The `%name` of the instruction at a place.
    fn name_at(&self, pos: Pos) -> Option<String> {
        let rest = self.text.get(pos.0 as usize..).filter(|rest| rest.starts_with('%'))?;
        let len = match rest.strip_prefix("%\"") {
            Some(quoted) => quoted.find('"')? + 3,
            None => rest.find([' ', '\t', '=', '\r', '\n'])?,
        };
        Some(printable(&rest[..len]))
    }

    /// Lines count from 1.
    pub fn line_of(&self, pos: Pos) -> usize {
        self.starts.partition_point(|&start| start <= pos.0 as usize)
    }

    pub fn lines(&self) -> Vec<String> {
        let lines = self.text.trim_start_matches('\u{feff}').lines();
        lines.map(|line| printable(line.trim_end())).collect()
    }

    pub fn line(&self, number: usize) -> String {
        brief(&printable(self.text[self.starts[number - 1]..].lines().next().unwrap_or("").trim()))
    }
}

/// Text with nothing in it that a terminal would obey.
pub fn printable(text: &str) -> String {
    let shown = |c: char| match c {
        '\t' => ' ',
        _ if c.is_control() => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    text.chars().map(shown).collect()
}

/// A line of IR without its metadata, and short enough to quote.
pub fn brief(line: &str) -> String {
    const LONGEST: usize = 110;
    let line = line.split(", !").next().unwrap_or(line).trim();
    match line.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{} ...", &line[..end]),
        None => line.to_owned(),
    }
}

pub fn unknown<'n>(what: &str, name: &str, known: impl Iterator<Item = &'n str>) -> Failure {
    let hint =
        closest(name, known).map_or(String::new(), |near| format!("; did you mean `{near}`?"));
    Failure::usage(format!("there is no {what} `{name}`{hint}"))
}
