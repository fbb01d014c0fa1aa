//! The forms of rule files, with their templates expanded, as people read them.

use std::cell::OnceCell;

use egisel::Source;
use egisel_rule_lang::sexp::{self, Sexp};
use egisel_rule_lang::{Rule, Span, template};

/// A longer form is broken into lines.
const LINE: usize = 100;

pub struct Forms {
    pub sources: Vec<Source>,
    /// By file, once asked.
    expanded: Vec<OnceCell<Vec<Sexp>>>,
}

impl Forms {
    pub fn new(sources: Vec<Source>) -> Self {
        Forms { expanded: vec![OnceCell::new(); sources.len()], sources }
    }

    /// Those that can be read, whatever else is wrong with the file.
    fn of_file(&self, file: usize) -> &[Sexp] {
        let expand = || {
            template::expand(sexp::read(&self.sources[file].text, file as u32).0, &mut Vec::new())
        };
        self.expanded[file].get_or_init(expand)
    }

    /// Each form that declares something, with its kind and that thing's name.
    pub fn declarations(&self) -> impl Iterator<Item = (&str, &str, &Sexp)> {
        (0..self.sources.len()).flat_map(|file| self.of_file(file)).filter_map(|form| {
            let (kind, rest) =
                form.form().filter(|form| !matches!(form.0, "version" | "disable" | "cost"))?;
            let name = rest.first()?;
            Some((kind, name.atom().or(name.form().map(|call| call.0))?, form))
        })
    }

    pub fn text_of_rule(&self, rule: &Rule) -> String {
        let is_it = |form: &&Sexp| {
            form.span == rule.span && form.list().is_some_and(|it| it[1].atom() == Some(rule.name))
        };
        let mut copies = self.of_file(rule.span.file as usize).iter().filter(is_it);
        copies.nth(rule.copy as usize).map_or(String::new(), |form| self.text(form))
    }

    /// A form as it is written, unless a template has changed it.
    pub fn text(&self, form: &Sexp) -> String {
        let written =
            self.sources[form.span.file as usize].text.get(form.span.range()).unwrap_or("");
        let is_as_written =
            sexp::read(written, 0).0.first().is_some_and(|it| it.to_string() == form.to_string());
        if is_as_written { written.to_owned() } else { laid_out(form, 0) }
    }

    pub fn place(&self, span: Span) -> String {
        let source = &self.sources[span.file as usize];
        format!("{}:{}", source.name, source.position(span.start).0)
    }

    /// The comment above a form, or else above the template that it stands in.
    pub fn comment(&self, span: Span) -> String {
        let text = &self.sources[span.file as usize].text;
        let line_start = text[..span.start as usize].rfind('\n').map_or(0, |at| at + 1);
        let is_nested = line_start < span.start as usize;
        let mut above = text[..line_start].lines().rev().peekable();
        let is_comment = |line: &&str| line.trim_start().starts_with(';');
        if is_nested
            && !text[line_start..].starts_with('(')
            && !above.peek().is_some_and(is_comment)
        {
            above.find(|line| line.starts_with('('));
        }
        let mut lines: Vec<_> =
            above.take_while(is_comment).map(|line| line.trim_start_matches([' ', ';'])).collect();
        lines.reverse();
        lines.join("\n")
    }
}

fn laid_out(form: &Sexp, indent: usize) -> String {
    let (flat, items) = (form.to_string(), form.list().unwrap_or_default());
    if indent + flat.len() <= LINE || items.len() < 2 {
        return flat;
    }
    let mut text = format!("({}", laid_out(&items[0], indent + 1));
    for pair in items.windows(2) {
        // A keyword keeps its value beside it, and a name stays on the first line.
        let follows_keyword = pair[0].atom().is_some_and(|it| it.starts_with(':'));
        let is_short =
            pair[1].atom().is_some_and(|it| !it.starts_with(':')) && pair[0].atom().is_some();
        let gap = if follows_keyword || is_short {
            " ".to_owned()
        } else {
            format!("\n{:1$}", "", indent + 2)
        };
        text += &(gap + &laid_out(&pair[1], indent + 2));
    }
    text + ")"
}
