//! How a command ends, and how a diagnostic looks.

use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

/// Why a command did not succeed. Each text is ready to print.
#[derive(Debug)]
pub enum Failure {
    /// The input was refused.
    Refused(String),
    /// A check failed, and the command has already said which.
    Reported,
    /// Another program has failed with this status, and has said why.
    Exited(u8),
    Usage(String),
    /// A fault in egisel itself.
    Internal(String),
}

impl Failure {
    pub fn refused(message: impl Display) -> Self {
        Failure::Refused(plain(Level::ERROR, &message.to_string()))
    }

    pub fn usage(message: impl Display) -> Self {
        Failure::Usage(plain(Level::ERROR, &message.to_string()))
    }

    pub fn internal(message: impl Display) -> Self {
        Failure::Internal(plain(Level::ERROR, &format!("internal error in egisel: {message}")))
    }

    pub fn status(&self) -> u8 {
        match self {
            Failure::Refused(_) | Failure::Reported => 1,
            Failure::Exited(status) => *status,
            Failure::Usage(_) => 2,
            Failure::Internal(_) => 70,
        }
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Failure::Refused(text) | Failure::Usage(text) | Failure::Internal(text) => Some(text),
            Failure::Reported | Failure::Exited(_) => None,
        }
    }

    pub fn report(&self) {
        self.text().into_iter().for_each(note);
    }
}

/// Runs a command. A panic is an internal error.
pub fn exit_status(command: impl FnOnce() -> Result<(), Failure>) -> u8 {
    panic::set_hook(Box::new(|panic| {
        note(&format!("egisel {panic}"));
        let trace = std::backtrace::Backtrace::capture();
        if trace.status() == std::backtrace::BacktraceStatus::Captured {
            note(&trace.to_string());
        }
    }));
    let outcome = panic::catch_unwind(AssertUnwindSafe(command));
    match outcome.unwrap_or_else(|_| Err(Failure::internal("the command stopped early"))) {
        Ok(()) => 0,
        Err(failure) => {
            failure.report();
            failure.status()
        }
    }
}

/// Writes a line to standard error. If that is closed, nobody is left to tell.
pub fn note(text: &str) {
    let _ = writeln!(std::io::stderr().lock(), "{text}");
}

pub fn has_colour() -> bool {
    std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none()
}

fn renderer() -> Renderer {
    if has_colour() { Renderer::styled() } else { Renderer::plain() }
}

/// A diagnostic that points at no place.
pub fn plain(level: Level<'_>, message: &str) -> String {
    renderer().render(&[Group::with_title(level.primary_title(message))])
}

/// A diagnostic that quotes the line of `text` in which the bytes `span` start. Its first line
/// holds the place too, for scripts that keep no more.
pub fn located(
    level: Level<'_>,
    file: &str,
    text: &[u8],
    span: Range<usize>,
    message: &str,
) -> String {
    let at = span.start.min(text.len());
    let start = text[..at].iter().rposition(|&byte| byte == b'\n').map_or(0, |i| i + 1);
    let end = text[at..].iter().position(|&byte| byte == b'\n').map_or(text.len(), |i| at + i);
    let number = text[..start].iter().filter(|&&byte| byte == b'\n').count() + 1;
    let part = |range: Range<usize>| String::from_utf8_lossy(&text[range]);
    let stop = span.end.clamp(at, end);
    let (before, marked) = (part(start..at), part(at..stop));
    let before = before.trim_start_matches('\u{feff}');
    let line = format!("{before}{marked}{}", part(stop..end));
    let line = line.trim_end_matches('\r');
    let marked = before.len().min(line.len())..(before.len() + marked.len()).min(line.len());
    let title = format!("{file}:{number}:{}: {message}", before.chars().count() + 1);
    let excerpt =
        Snippet::source(line).line_start(number).annotation(AnnotationKind::Primary.span(marked));
    renderer().render(&[level.primary_title(title).element(excerpt)])
}

/// Joins what each of many files gave, and reports and counts those that failed. Wrong usage ends it.
pub fn sort_out<T>(results: Vec<Result<Vec<T>, Failure>>) -> Result<(Vec<T>, usize), Failure> {
    let (mut all, mut failures) = (Vec::new(), Vec::new());
    for result in results {
        match result {
            Ok(some) => all.extend(some),
            Err(usage @ Failure::Usage(_)) => return Err(usage),
            Err(failure) => failures.push(failure),
        }
    }
    failures.iter().for_each(Failure::report);
    Ok((all, failures.len()))
}
