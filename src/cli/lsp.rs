//! `egisel lsp`: a language server for rule files. Each file is checked alone, with the built-in ones.

mod checker;
mod text;

use std::collections::HashMap;
use std::fs;

use egisel::Source;
use egisel_rule_lang::InstructionSet;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};

use self::checker::Checker;
use super::failure::Failure;
use super::reference::{Entry, Reference};

/// Serve an editor, by the Language Server Protocol on standard input and output
#[derive(clap::Args)]
pub struct LspArgs {
    /// Some editors pass this; there is no other way to talk
    #[arg(long, hide = true)]
    stdio: bool,
}

/// The protocol's numbers.
const WHOLE_TEXT: u8 = 1;
const COMPLETION_KINDS: [(&str, u8); 7] = [
    ("operator", 24),
    ("instruction", 2),
    ("helper", 3),
    ("function", 3),
    ("modifier", 10),
    ("variable", 6),
    ("keyword", 14),
];
const CONSTANT: u8 = 21;

struct Server {
    isa: InstructionSet,
    built_in: Vec<Source>,
    /// The text of each open file, by its URI.
    files: HashMap<String, String>,
    checker: Checker,
}

pub fn run(_: LspArgs) -> Result<(), Failure> {
    let (connection, threads) = Connection::stdio();
    let capabilities = json!({
        "textDocumentSync": WHOLE_TEXT,
        "hoverProvider": true,
        "definitionProvider": true,
        "completionProvider": {"triggerCharacters": ["(", ":", "?"]},
    });
    connection.initialize(capabilities).map_err(Failure::refused)?;
    let sender = connection.sender.clone();
    let mut server = Server {
        isa: egisel_isa::instruction_set(),
        built_in: egisel::Rules::built_in().set().sources(),
        files: HashMap::new(),
        checker: Checker::start(move |message| _ = sender.send(message)),
    };
    for message in &connection.receiver {
        match message {
            Message::Request(request)
                if connection.handle_shutdown(&request).map_err(Failure::refused)? =>
            {
                break;
            }
            Message::Request(request) => {
                connection.sender.send(server.answer(request).into()).map_err(Failure::refused)?
            }
            Message::Notification(notification) => _ = server.hear(notification),
            Message::Response(_) => {}
        }
    }
    drop((server, connection));
    threads.join().map_err(Failure::refused)
}

impl Server {
    fn hear(&mut self, Notification { method, params }: Notification) -> Option<()> {
        let document = &params["textDocument"];
        let uri = document["uri"].as_str()?;
        let text = match method.as_str() {
            "textDocument/didOpen" => Some(document["text"].as_str()?),
            "textDocument/didChange" => {
                Some(params["contentChanges"].as_array()?.last()?["text"].as_str()?)
            }
            "textDocument/didClose" => None,
            _ => return None,
        };
        self.checker.check(uri, text.unwrap_or_default());
        match text {
            Some(text) => self.files.insert(uri.to_owned(), text.to_owned()),
            None => self.files.remove(uri),
        };
        Some(())
    }

    fn answer(&self, Request { id, method, params }: Request) -> Response {
        let answer = match method.as_str() {
            "textDocument/hover" => Cursor::hover,
            "textDocument/completion" => Cursor::completions,
            "textDocument/definition" => Cursor::definition,
            _ => {
                return Response::new_err(
                    id,
                    ErrorCode::MethodNotFound as i32,
                    format!("`{method}` is not supported"),
                );
            }
        };
        Response::new_ok(id, self.cursor(&params).and_then(|cursor| answer(&cursor)))
    }

    fn cursor(&self, params: &Value) -> Option<Cursor<'_>> {
        let (uri, text) = self.files.get_key_value(params["textDocument"]["uri"].as_str()?)?;
        let offset = text::offset(text, &params["position"])?;
        let sources = [&self.built_in[..], &[Source::new(text::file_name(uri), text)]].concat();
        Some(Cursor {
            uri,
            text,
            offset,
            reference: Reference::new(sources, &self.isa),
            isa: &self.isa,
        })
    }
}

/// A place in an open file, which is the last of the reference's sources.
struct Cursor<'a> {
    uri: &'a str,
    text: &'a str,
    offset: usize,
    reference: Reference<'a>,
    isa: &'a InstructionSet,
}

impl Cursor<'_> {
    fn word(&self) -> &str {
        &self.text[text::word_at(self.text, self.offset)]
    }

    fn hover(&self) -> Option<Value> {
        let shown = |Entry { kind, code, prose, .. }: &Entry| {
            let fence = "`".repeat(3 + code.matches('`').count());
            // A user's comment stays text.
            let prose = prose.trim().replace('<', "&lt;").replace('[', "\\[").replace('\n', "  \n");
            format!("*{kind}*\n{fence}lisp\n{code}\n{fence}\n{prose}")
        };
        let entries: Vec<_> = self.reference.entries(self.word()).iter().map(shown).collect();
        let range = text::range(self.text, text::word_at(self.text, self.offset));
        (!entries.is_empty()).then(|| json!({"contents": {"kind": "markdown", "value": entries.join("\n\n---\n")}, "range": range}))
    }

    fn completions(&self) -> Option<Value> {
        let word = text::word_at(self.text, self.offset);
        let (typed, head) =
            (&self.text[word.start..self.offset], text::enclosing_head(self.text, word.start));
        let instruction =
            self.isa.instructions.iter().find(|it| Some(it.mnemonic.as_str()) == head);
        let mut names = self.reference.names();
        names.extend(
            text::variables(self.text, self.offset)
                .filter(|it| it.0 != word.start)
                .map(|it| (it.1.to_owned(), "variable")),
        );
        names.retain(|name, &mut kind| {
            let suits = match (head, kind) {
                (Some("feature"), _) => kind == "feature",
                (Some("target"), _) => kind == "property",
                (Some("disable"), _) => kind == "rule",
                (_, "modifier") => instruction
                    .is_some_and(|it| it.fields.iter().any(|field| field.name == name[1..])),
                (_, "flag" | "keyword") => instruction.is_none(),
                _ => !matches!(kind, "feature" | "property" | "rule"),
            };
            suits && name.starts_with(typed)
        });
        let range = text::range(self.text, word.start..self.offset);
        let item = |(name, kind): (String, &str)| {
            let number =
                COMPLETION_KINDS.iter().find(|it| it.0 == kind).map_or(CONSTANT, |it| it.1);
            json!({"label": name, "kind": number, "detail": kind, "textEdit": {"range": range, "newText": name}})
        };
        Some(
            json!({"isIncomplete": true, "items": names.into_iter().map(item).collect::<Vec<_>>()}),
        )
    }

    /// An editor can open only a file, so what is built in is first written to the user's cache.
    fn definition(&self) -> Option<Value> {
        let here = |range| json!({"uri": self.uri, "range": text::range(self.text, range)});
        if let Some((start, name)) =
            text::variables(self.text, self.offset).find(|it| it.1 == self.word())
        {
            return Some(here(start..start + name.len()));
        }
        let copy = |name: &str, contents: &str, range| {
            let path = egisel_verify::Cache::of_user()?.folder().join(name);
            fs::create_dir_all(path.parent()?).and_then(|()| fs::write(&path, contents)).ok()?;
            Some(
                json!({"uri": text::uri(&std::path::absolute(path).ok()?), "range": text::range(contents, range)}),
            )
        };
        let (entries, sources) =
            (self.reference.entries(self.word()), &self.reference.forms.sources);
        match entries.iter().find_map(|entry| entry.span) {
            Some(span) if span.file as usize == sources.len() - 1 => Some(here(span.range())),
            Some(span) => copy(
                &sources[span.file as usize].name,
                &sources[span.file as usize].text,
                span.range(),
            ),
            None => {
                let name = egisel_isa::Opcode::by_name(self.word())?.name();
                copy(&format!("instructions/{name}.txt"), &super::doc::text(name, &entries), 0..0)
            }
        }
    }
}
