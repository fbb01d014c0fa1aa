//! Checks files on threads of their own: first by tests, which are quick, and then by proofs.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use egisel::{Rules, Source};
use egisel_rule_lang::Diagnostic;
use egisel_verify::{Cache, Prover, Settings, Status};
use lsp_server::{Message, Notification};
use serde_json::{Value, json};

use super::text;
use crate::cli::examples;

/// How long typing must pause before a check starts.
const PAUSE: Duration = Duration::from_millis(150);

type Send = Box<dyn Fn(Message) + std::marker::Send>;

#[derive(Default)]
struct Shared {
    /// By URI: how often the file has changed. A check of an older text stops.
    versions: HashMap<String, u64>,
    /// Gone once the server is.
    send: Option<Send>,
}

pub struct Checker {
    shared: Arc<Mutex<Shared>>,
    /// Held for the length of a proof, so that those of older texts do not pile up.
    prover: Arc<Mutex<Prover>>,
}

/// The check of one text.
struct Job {
    shared: Arc<Mutex<Shared>>,
    uri: String,
    version: u64,
    file: Source,
}

impl Checker {
    pub fn start(send: impl Fn(Message) + std::marker::Send + 'static) -> Self {
        let shared = Shared { send: Some(Box::new(send)), ..Shared::default() };
        Checker {
            shared: Arc::new(shared.into()),
            prover: Arc::new(Prover::at_hand(Cache::of_user()).into()),
        }
    }

    pub fn check(&self, uri: &str, text: &str) {
        let Ok(mut shared) = self.shared.lock() else { return };
        let version = *shared.versions.entry(uri.to_owned()).and_modify(|it| *it += 1).or_default();
        let file = Source::new(text::file_name(uri), text);
        let (job, prover) = (
            Job { shared: self.shared.clone(), uri: uri.to_owned(), version, file },
            self.prover.clone(),
        );
        thread::spawn(move || job.run(&prover));
    }
}

impl Drop for Checker {
    fn drop(&mut self) {
        if let Ok(mut shared) = self.shared.lock() {
            *shared = Shared::default();
        }
    }
}

impl Job {
    /// Does something with the connection, unless the text has changed.
    fn if_current(&self, act: impl FnOnce(&Send)) -> Option<()> {
        let shared = self.shared.lock().ok()?;
        shared
            .send
            .as_ref()
            .filter(|_| shared.versions.get(&self.uri) == Some(&self.version))
            .map(act)
    }

    fn run(&self, prover: &Mutex<Prover>) -> Option<()> {
        thread::sleep(PAUSE);
        self.if_current(|_| {})?;
        let extension = match egisel_verify::extend(
            Rules::built_in().set(),
            std::slice::from_ref(&self.file),
        ) {
            Ok(extension) => extension,
            Err(errors) => return self.publish(&errors.sources, [errors.diagnostics, Vec::new()]),
        };
        self.if_current(|_| {})?;
        let (set, sources) = (&extension.set, extension.set.sources());
        let verdicts = egisel_verify::test(set, &extension.rules, &Settings::default()).into_iter();
        let mut errors: Vec<_> = verdicts
            .filter_map(|it| if let Status::Failed(error) = it.status { Some(error) } else { None })
            .collect();
        let missed: Vec<_> = examples::missed(set, &extension.declarations, &extension.rules)
            .into_iter()
            .map(|it| it.1)
            .collect();
        errors.extend_from_slice(&missed);
        self.publish(&sources, [errors, extension.warnings.clone()])?;
        let prover = prover.lock().ok()?;
        self.if_current(|_| {})?;
        let [errors, warnings] = extension.review(&prover);
        self.publish(&sources, [[errors, missed].concat(), warnings])
    }

    /// Takes errors and warnings, which the protocol numbers 1 and 2.
    fn publish(&self, sources: &[Source], found: [Vec<Diagnostic>; 2]) -> Option<()> {
        let each = (1..).zip(&found).flat_map(|(severity, all)| {
            all.iter().map(move |it| self.diagnostic(sources, it, severity))
        });
        let params = json!({"uri": self.uri, "diagnostics": each.collect::<Vec<_>>()});
        self.if_current(|send| {
            send(Notification::new("textDocument/publishDiagnostics".to_owned(), params).into())
        })
    }

    /// A fault in a built-in rule is shown at the helper that causes it.
    fn diagnostic(&self, sources: &[Source], found: &Diagnostic, severity: u8) -> Value {
        let mut spans = [found.span].into_iter().chain(found.labels.iter().map(|label| label.0));
        let span = spans.find(|span| span.file as usize == sources.len() - 1).unwrap_or_default();
        let lines: Vec<_> = [&found.message]
            .into_iter()
            .chain(&found.notes)
            .chain(&found.help)
            .map(String::as_str)
            .collect();
        json!({"range": text::range(&self.file.text, span.range()), "severity": severity, "source": "egisel", "message": lines.join("\n")})
    }
}
