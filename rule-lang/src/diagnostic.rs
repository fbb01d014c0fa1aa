//! Errors that point into a source file.

/// A range of bytes in one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    /// An index into the caller's list of [`Source`]s.
    pub file: u32,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A file's name and contents.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    pub name: String,
    pub text: String,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into() }
    }

    /// The line and column, both counted from 1, of a byte offset.
    pub fn position(&self, offset: u32) -> (usize, usize) {
        let before = self.text.get(..offset as usize).unwrap_or(&self.text);
        let before = before.trim_start_matches('\u{feff}');
        let line = before.rsplit('\n').next().unwrap_or_default();
        (before.matches('\n').count() + 1, line.chars().count() + 1)
    }
}

/// One error, with the places that explain it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub span: Span,
    pub message: String,
    /// Other places that bear on the error, each with a few words.
    pub labels: Vec<(Span, String)>,
    /// Further facts, which may each run over several lines.
    pub notes: Vec<String>,
    /// What the author might do about it.
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self { span, message: message.into(), labels: Vec::new(), notes: Vec::new(), help: None }
    }

    pub fn with_label(mut self, span: Span, text: impl Into<String>) -> Self {
        self.labels.push((span, text.into()));
        self
    }

    pub fn with_note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Suggests the known name that `written` most resembles, if any is near.
    pub fn suggesting<'a>(self, written: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        match closest(written, known) {
            Some(name) => self.with_help(format!("did you mean `{name}`?")),
            None => self,
        }
    }

    /// The error as plain `file:line:column: message` lines, for build scripts and tests.
    pub fn describe(&self, sources: &[Source]) -> String {
        let place = |span: Span| match sources.get(span.file as usize) {
            Some(source) => {
                let (line, column) = source.position(span.start);
                format!("{}:{line}:{column}: ", source.name)
            }
            None => String::new(),
        };
        let mut text = format!("{}{}", place(self.span), self.message);
        for (span, label) in &self.labels {
            text += &format!("\n  {}{label}", place(*span));
        }
        for note in &self.notes {
            text += &format!("\n  note: {note}");
        }
        if let Some(help) = &self.help {
            text += &format!("\n  help: {help}");
        }
        text
    }
}

/// The known name nearest to `written`, if it is near enough to be a slip of the hand.
pub fn closest<'a>(written: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let limit = (written.len() / 3).max(1);
    let near = known.into_iter().filter(|name| name.len().abs_diff(written.len()) <= limit);
    let (distance, name) = near.map(|name| (strsim::osa_distance(written, name), name)).min()?;
    (distance <= limit).then_some(name)
}
