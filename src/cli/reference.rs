//! What a name in a rule file stands for, from its definition.

use std::collections::BTreeMap;

use egisel_isa::{Feature, Field, Opcode, Property, Target};
use egisel_rule_lang::{CLAUSES, FORMS, Flags, InstructionSet, Port, PortKind, Span};

use super::forms::Forms;

/// The manual's tables are the definitions of the language's own words.
const MANUAL: [&str; 2] =
    [include_str!("../../docs/rules.md"), include_str!("../../docs/expressions.md")];
/// How many forms of one name are shown in full.
const MOST_FORMS: usize = 4;

/// One meaning of a name.
pub struct Entry {
    pub kind: &'static str,
    /// Text in the rule language.
    pub code: String,
    pub prose: String,
    /// Where a rule file defines it.
    pub span: Option<Span>,
}

pub struct Reference<'a> {
    pub forms: Forms,
    isa: &'a InstructionSet,
}

fn kind_of_form(head: &str) -> &'static str {
    match head {
        "operator" => "operator",
        "define" => "helper",
        _ => "rule",
    }
}

impl<'a> Reference<'a> {
    pub fn new(sources: Vec<egisel::Source>, isa: &'a InstructionSet) -> Self {
        Reference { forms: Forms::new(sources), isa }
    }

    /// Every name, with the kind of one thing that it stands for.
    pub fn names(&self) -> BTreeMap<String, &'static str> {
        let mut names = BTreeMap::new();
        let mut add = |kind, name: &str| _ = names.entry(name.to_owned()).or_insert(kind);
        let declared =
            || self.forms.declarations().map(|(head, name, _)| (kind_of_form(head), name));
        declared().filter(|it| it.0 != "rule").for_each(|(kind, name)| add(kind, name));
        self.isa.instructions.iter().for_each(|it| add("instruction", &it.mnemonic));
        egisel_rule_lang::expr::Library::default().names().for_each(|name| add("function", name));
        FORMS.iter().chain(&CLAUSES).for_each(|name| add("keyword", name));
        Field::ALL.iter().for_each(|field| add("modifier", &format!(":{}", field.name())));
        Flags::NAMES.iter().for_each(|name| add("flag", &format!(":{name}")));
        Feature::ALL.iter().for_each(|it| add("feature", it.name()));
        Property::ALL.iter().for_each(|it| add("property", it.name()));
        declared().for_each(|(kind, name)| add(kind, name));
        names
    }

    /// All that a name can mean. An operator may have its widths after it.
    pub fn entries(&self, name: &str) -> Vec<Entry> {
        let bare = name.trim_start_matches(':');
        let mut entries = self.declared(name);
        entries.extend(self.instruction(name));
        entries.extend(Field::by_name(bare).map(|field| self.modifier(field)));
        entries.extend(Feature::by_name(name).map(|feature| {
            let prose = format!(
                "{}\nOn {}.",
                feature.description().trim(),
                processors(|it| it.has(feature))
            );
            Entry { kind: "feature", code: format!("(feature {name})"), prose, span: None }
        }));
        entries.extend(Property::by_name(name).map(|property| {
            let prose = format!(
                "{}\n{}",
                property.description().trim(),
                by_processor(|it| Some(it.property(property).to_string()))
            );
            Entry { kind: "property", code: format!("(target {name})"), prose, span: None }
        }));
        let is_flag = Flags::from_name(bare).is_some();
        entries.extend(in_manual(&if is_flag { format!(":{bare}") } else { name.to_owned() }));
        match name.rsplit_once('.') {
            Some((stem, width)) if entries.is_empty() && width.parse::<u16>().is_ok() => {
                self.entries(stem)
            }
            _ => entries,
        }
    }

    fn declared(&self, name: &str) -> Vec<Entry> {
        let entry = |kind| {
            let named =
                self.forms.declarations().filter(|it| it.1 == name && kind_of_form(it.0) == kind);
            let mut all: Vec<_> = named.map(|it| it.2).collect();
            // A user's helper or rule replaces the built-in one.
            let last = all.last()?.span.file;
            all.retain(|form| kind == "operator" || form.span.file == last);
            let (span, rest) = (all[0].span, all.len().saturating_sub(MOST_FORMS));
            let mut code: Vec<_> =
                all.iter().take(MOST_FORMS).map(|form| self.forms.text(form)).collect();
            code.extend((rest > 0).then(|| format!("; and {rest} more")));
            let prose = format!("{}\nIn {}.", self.forms.comment(span), self.forms.place(span));
            Some(Entry { kind, code: code.join("\n"), prose, span: Some(span) })
        };
        ["operator", "helper", "rule"].into_iter().filter_map(entry).collect()
    }

    fn instruction(&self, name: &str) -> Option<Entry> {
        let opcode = Opcode::by_name(name)?;
        let (def, signature) = (opcode.def(), &self.isa.instructions[opcode.index()]);
        let operands: String =
            signature.operands.iter().map(|port| format!(" {}", port.name)).collect();
        let meaning = Some(def.meaning).filter(|it| !it.is_empty());
        let code = format!(
            "({name}{operands}){}",
            meaning.map_or(String::new(), |it| format!("\n(means {it})"))
        );
        let list = |title: &str, items: Vec<String>| {
            (!items.is_empty()).then(|| format!("{title}: {}.", items.join("; ")))
        };
        let fields = signature
            .fields
            .iter()
            .map(|it| format!("`:{}` {} to {}", it.name, it.range.start(), it.range.end()));
        let shapes =
            Opcode::all().filter(|&other| other != opcode && other.def().mnemonic == def.mnemonic);
        let lines = [
            list("Operands", signature.operands.iter().map(port).collect()),
            list("Results", signature.results.iter().map(port).collect()),
            list("Modifiers", fields.collect()),
            list("Other shapes", shapes.map(|other| format!("`{other}`")).collect()),
            def.memory.map(|it| {
                format!("Memory: {:?} of {:?}, {} bytes.", it.access, it.space, it.bytes)
            }),
            Some(format!(
                "Cycles to issue: {}",
                by_processor(|it| it.supports(opcode).then(|| it.cycles(def).to_string()))
            )),
        ];
        Some(Entry {
            kind: "instruction",
            code,
            prose: lines.into_iter().flatten().collect::<Vec<_>>().join("\n"),
            span: None,
        })
    }

    fn modifier(&self, field: Field) -> Entry {
        let has_it =
            |it: &&egisel_rule_lang::Signature| it.fields.iter().any(|it| it.name == field.name());
        let users: Vec<_> = self
            .isa
            .instructions
            .iter()
            .filter(has_it)
            .map(|it| format!("`{}`", it.mnemonic))
            .collect();
        let examples = users[..users.len().min(3)].join(", ");
        let prose = format!(
            "{}\n{} instructions have it, such as {examples}.",
            field.description().trim(),
            users.len()
        );
        Entry { kind: "modifier", code: format!(":{} VALUE", field.name()), prose, span: None }
    }
}

fn port(port: &Port) -> String {
    let size = if port.bits == 0 {
        "any number of registers".to_owned()
    } else {
        format!("{} bits", port.bits)
    };
    let kind = match port.kind {
        PortKind::Vector => format!("{size} a lane"),
        PortKind::Scalar => format!("{size}, uniform"),
        PortKind::LaneMask => "a lane mask".to_owned(),
        PortKind::Scc => "SCC".to_owned(),
        PortKind::Immediate => "a constant".to_owned(),
    };
    format!("`{}`, {kind}{}", port.name, if port.optional { " or `off`" } else { "" })
}

fn processors(has: impl Fn(&Target) -> bool) -> String {
    let names: Vec<_> = Target::all().iter().filter(|it| has(it)).map(|it| it.name).collect();
    match names.len() {
        0 => "no processor by default".to_owned(),
        count if count == Target::all().len() => "every processor".to_owned(),
        _ => names.join(" "),
    }
}

/// Each value that processors have, with those processors.
fn by_processor(value: impl Fn(&Target) -> Option<String>) -> String {
    let values: std::collections::BTreeSet<_> = Target::all().iter().filter_map(&value).collect();
    let each = values
        .iter()
        .map(|it| format!("{it} on {}", processors(|target| value(target).as_ref() == Some(it))));
    each.collect::<Vec<_>>().join("; ") + "."
}

/// The rows of the manual whose first cell has a form that starts with this word.
fn in_manual(name: &str) -> impl Iterator<Item = Entry> {
    let rows = MANUAL
        .iter()
        .flat_map(|page| page.lines())
        .filter_map(|line| line.strip_prefix("| ")?.split_once(" | "));
    rows.filter_map(move |(forms, meaning)| {
        let starts_with_it =
            |form: &&str| form.trim_start_matches('(').split([' ', ')']).next() == Some(name);
        let code = forms.split('`').skip(1).step_by(2).find(starts_with_it)?.to_owned();
        Some(Entry {
            kind: "word of the language",
            code,
            prose: meaning.trim_end_matches(" |").to_owned() + ".",
            span: None,
        })
    })
}
