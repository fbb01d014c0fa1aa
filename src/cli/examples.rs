//! Checks that each rule fires on its `:example`s.

use egisel::{Options, Rules};
use egisel_isa::Target;
use egisel_rule_lang::{Declarations, Diagnostic, RuleId, RuleSet};
use rayon::prelude::*;

use super::explain::source::Source;
use super::explain::why;
use super::failure::Failure;
use super::files::Input;

/// The processor on which a miss is explained, if the example names none.
const USUAL: &str = "gfx900";

/// An error for each example of one of `rules` whose code owes it nothing, with the rule's name.
pub fn missed(
    set: &RuleSet,
    declarations: &Declarations,
    rules: &[RuleId],
) -> Vec<(String, Diagnostic)> {
    let mut examples = declarations.examples();
    examples.retain(|example| rules.iter().any(|&id| set.rule(id).name == example.0));
    let options = Options { rules: Rules::unverified(set.clone()), ..Options::default() };
    let check = |(name, span, text): (&str, _, &str)| {
        let input = Input { name: "example".to_owned(), bytes: text.into() };
        let names_its_own = text.contains("\"target-cpu\"");
        let on = |processor: &str| Options {
            processor: (!names_its_own).then(|| processor.to_owned()),
            ..options.clone()
        };
        let others = Target::all().iter().map(|target| target.name).filter(|_| !names_its_own);
        if [USUAL].into_iter().chain(others).any(|it| fires(&input, &on(it), name).unwrap_or(false))
        {
            return None;
        }
        let options = on(USUAL);
        let why = Source::read(&input, &options).and_then(|source| why::outcomes(&source, name));
        let error =
            Diagnostic::new(span, format!("the rule `{name}` does not fire on its example"));
        Some((
            name.to_owned(),
            error.with_note(
                why.unwrap_or_else(|failure| failure.text().unwrap_or_default().to_owned()).trim(),
            ),
        ))
    };
    examples.into_iter().collect::<Vec<_>>().into_par_iter().filter_map(check).collect()
}

fn fires(input: &Input, options: &Options, name: &str) -> Result<bool, Failure> {
    let usages = Source::read(input, options)?.ask(|_, subject| subject.usage())?;
    Ok(usages
        .iter()
        .flatten()
        .any(|it| it.chosen > 0 && options.rules.set().rule(it.rule).name == name))
}
