//! Puts counterexamples and other diagnostics into words.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use egisel_rule_lang::expr::{Machine, NodeId, Prim, float, sign_extend};
use egisel_rule_lang::{Diagnostic, RuleId, RuleSet, Source, Span, Term};

use crate::claim::{Claim, Role, describe_target};

/// A diagnostic with its source excerpt, in the manner of rustc.
pub fn render(diagnostic: &Diagnostic, sources: &[Source], colour: bool) -> String {
    render_as(Level::ERROR, diagnostic, sources, colour)
}

pub fn render_warning(diagnostic: &Diagnostic, sources: &[Source], colour: bool) -> String {
    render_as(Level::WARNING, diagnostic, sources, colour)
}

fn render_as(level: Level, diagnostic: &Diagnostic, sources: &[Source], colour: bool) -> String {
    let mut group = Group::with_title(level.primary_title(&diagnostic.message));
    let labels = diagnostic.labels.iter().map(|(span, text)| (*span, Some(text.as_str())));
    let marks: Vec<_> = [(diagnostic.span, None)].into_iter().chain(labels).collect();
    for same_file in marks.chunk_by(|a, b| a.0.file == b.0.file) {
        let Some(source) = sources.get(same_file[0].0.file as usize) else { continue };
        let text = source.text.trim_start_matches('\u{feff}');
        let skipped = source.text.len() - text.len();
        let annotations = same_file.iter().map(|&(span, label)| {
            let kind =
                if label.is_some() { AnnotationKind::Context } else { AnnotationKind::Primary };
            let [start, end] =
                [span.start, span.end].map(|at| (at as usize).saturating_sub(skipped));
            kind.span(start..end).label(label)
        });
        group = group.element(Snippet::source(text).path(&source.name).annotations(annotations));
    }
    let notes = diagnostic.notes.iter().map(|note| Level::NOTE.message(note));
    let group =
        group.elements(notes).elements(diagnostic.help.iter().map(|it| Level::HELP.message(it)));
    if colour { Renderer::styled() } else { Renderer::plain() }.render(&[group])
}

/// Describes inputs that break a claim.
pub fn counterexample(set: &RuleSet, id: RuleId, claim: &Claim, inputs: &[u64]) -> Diagnostic {
    let rule = set.rule(id);
    let outputs = claim.program.run(inputs, &Machine::default());
    let failed = outputs[2..].chunks(3).position(|check| check[0] == 0).unwrap_or(0);
    let check = &claim.checks[failed];
    let floats = claim.program.nodes.iter().any(|node| node.prim.reads_float());
    let is_read = |index: usize| {
        claim
            .program
            .nodes
            .iter()
            .any(|node| node.prim == Prim::Input && node.value == index as u64)
    };

    let mut rows: Vec<(String, String)> = Vec::new();
    for (index, (input, &value)) in claim.inputs.iter().zip(inputs).enumerate() {
        match input.role {
            Role::Variable => rows.push((input.name.clone(), show(value, input.width, floats))),
            _ if value == 0 || !is_read(index) => {}
            Role::ModeOff => rows.push((format!("(mode {})", input.name), "false".to_owned())),
            Role::Surroundings => rows.push((input.name.clone(), show(value, input.width, false))),
        }
    }
    for (place, name) in (3 + 3 * failed..).zip(check.names).filter(|(_, name)| !name.is_empty()) {
        let node: NodeId = claim.program.outputs[place];
        rows.push((
            name.to_owned(),
            show(outputs[place], claim.program.nodes[node as usize].width, floats),
        ));
    }
    let column = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    let table: String =
        rows.iter().map(|(name, value)| format!("\n{name:column$} = {value}")).collect();

    let message = format!("the rule `{}` is false: {}", rule.name, check.failure);
    let note =
        format!("for `{}` on {}:{table}", root_name(set, id), describe_target(&claim.target));
    Diagnostic::new(check.span.unwrap_or(rule.span), message).with_note(note)
}

pub fn never_applies(name: &str, span: Span) -> Diagnostic {
    Diagnostic::new(span, format!("the rule `{name}` never applies"))
        .with_note("no input that was tried, on any target, satisfies its guard and its flags")
}

/// The operator at the root of a rule's pattern, with its widths.
pub fn root_name(set: &RuleSet, id: RuleId) -> String {
    let mut term = set.rule(id).pattern;
    loop {
        match set.term(term) {
            Term::As(_, inner) => term = inner,
            Term::Op { op, .. } => return set.spelling(op),
            _ => return String::new(),
        }
    }
}

fn show(value: u64, width: u8, as_float: bool) -> String {
    if width == 1 {
        return (value != 0).to_string();
    }
    let digits = usize::from(width.div_ceil(4));
    let reading = match float::decode(value, width) {
        _ if !as_float || !float::is_float_width(width) => sign_extend(value, width).to_string(),
        number if number.is_nan() && value & float::quiet_bit(width) == 0 => {
            "signalling NaN".to_owned()
        }
        number if width == 64 => format!("{number:?}"),
        number => format!("{:?}", number as f32),
    };
    format!("0x{value:0digits$x} ({reading})")
}
