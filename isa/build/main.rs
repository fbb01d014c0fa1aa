//! Turns `defs/*.def` into the static instruction table, so that nothing is parsed at start-up.

mod expand;
mod numbering;

use egisel_rule_lang::Source;
use egisel_rule_lang::sexp::{self, Sexp};
use expand::{Definitions, atom, list, number};
use numbering::Numbering;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;

fn main() {
    println!("cargo::rerun-if-changed=defs");
    let entries = std::fs::read_dir("defs").expect("the defs folder");
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.expect("a file").path()).collect();
    paths.sort();
    let mut definitions = Definitions::default();
    for path in paths.iter().filter(|path| path.extension().is_some_and(|e| e == "def")) {
        let text = std::fs::read_to_string(path).expect("a readable file");
        let (forms, errors) = sexp::read(&text, 0);
        if let Some(error) = errors.first() {
            panic!("{}", error.describe(&[Source::new(path.display().to_string(), text)]));
        }
        forms.iter().for_each(|form| definitions.expand(form, &[]));
    }
    let out = PathBuf::from(std::env::var("OUT_DIR").expect("cargo sets OUT_DIR"));
    let defines: Vec<String> = forms(&definitions, "define").map(Sexp::to_string).collect();
    std::fs::write(out.join("defines.def"), defines.join("\n")).expect("a writable folder");
    std::fs::write(out.join("generations.rs"), generations(&definitions))
        .expect("a writable folder");
    std::fs::write(out.join("table.rs"), table(&definitions)).expect("a writable folder");
}

fn forms<'a>(definitions: &'a Definitions, head: &'a str) -> impl Iterator<Item = &'a Sexp> {
    definitions.forms.iter().filter(move |form| atom(&list(form)[0]) == head)
}

fn full_name(mnemonic: &Sexp, shapes: &[Sexp]) -> String {
    shapes.iter().fold(atom(mnemonic).to_owned(), |name, shape| name + "_" + atom(shape))
}

fn table(definitions: &Definitions) -> String {
    let mut entries = BTreeMap::new();
    for form in forms(definitions, "inst") {
        let [_, mnemonic, encoding, ..] = list(form) else { panic!("incomplete: {form}") };
        let name = full_name(mnemonic, &list(encoding)[2..]);
        assert!(entries.insert(name, list(form)).is_none(), "defined twice: {form}");
    }
    let mut other_names = Vec::new();
    let mut numberings = Vec::new();
    for form in forms(definitions, "numbering") {
        numberings.push(Numbering::read(form, &numberings));
    }
    let mut lists = BTreeMap::new();
    let mut constants = String::new();
    let mut rows = String::new();
    for (index, (name, entry)) in entries.iter().enumerate() {
        let cycles = cycles(definitions, name);
        writeln!(constants, "pub const {}: Opcode = Opcode({index});", name.to_uppercase())
            .unwrap();
        let spellings = spellings(entry, &numberings, &mut other_names);
        writeln!(rows, "{},", row(name, entry, &cycles, &spellings, &mut lists)).unwrap();
    }
    let mut text = format!(
        "/// A constant for each opcode.\npub mod op {{\nuse super::Opcode;\n{constants}}}\n\
         static DEFS: [Def; {}] = [\n{rows}];\n",
        entries.len()
    );
    writeln!(text, "const OTHER_NAMES: &[&str] = &{other_names:?};").unwrap();
    for (operands, index) in lists {
        writeln!(text, "const OPERANDS_{index}: &[OperandDef] = &[{operands}];").unwrap();
    }
    text
}

/// An enumeration with a member for each `numbering` form.
fn generations(definitions: &Definitions) -> String {
    let names: Vec<_> =
        forms(definitions, "numbering").map(|form| camel(atom(&list(form)[1]))).collect();
    format!(
        "/// The key of the tables of encodings, counters and latencies. Only this crate looks at it.\n\
         #[derive(Clone, Copy, PartialEq, Eq, Debug)] pub(crate) enum Generation {{ {} }}\n\
         impl Generation {{ pub const ALL: [Self; {}] = [Self::{}]; }}",
        names.join(", "),
        names.len(),
        names.join(", Self::")
    )
}

/// The fields `cycles` and `rates`, from the `cycles` forms up to the first that always holds.
fn cycles(definitions: &Definitions, name: &str) -> String {
    let (mut rates, mut usual) = (String::new(), 4);
    for form in forms(definitions, "cycles").map(list) {
        if !form[2..].iter().filter_map(Sexp::atom).any(|pattern| captures(pattern, name).is_some())
        {
            continue;
        }
        let cycles = number(&form[1]);
        let Some((verb, [feature])) = form[2].form() else {
            usual = cycles;
            break;
        };
        let (feature, has) = (camel(atom(feature)), verb == "needs");
        write!(rates, "Rate {{ feature: Feature::{feature}, has: {has}, cycles: {cycles} }},")
            .unwrap();
    }
    format!("cycles: {usual}, rates: &[{rates}]")
}

/// `FAMILY BLOCKS M K A B RESULT PASSES LATER-PASSES`.
fn matrix(columns: &[Sexp]) -> String {
    let [family, blocks, m, k, a, b, result, passes, later] = columns else {
        panic!("a matrix has nine columns")
    };
    let [blocks, m, k, passes, later] = [blocks, m, k, passes, later].map(number);
    let [family, a, b, result] = [family, a, b, result].map(|name| camel(atom(name)));
    format!(
        "Some(&Matrix {{ family: Family::{family}, blocks: {blocks}, side: {m}, depth: {k}, \
         factors: [Element::{a}, Element::{b}], result: Element::{result}, passes: [{passes}, {later}] }})"
    )
}

/// `COUNT FROM TO`, and then `scaled` and `stochastic` where they hold.
fn conversion(columns: &[Sexp]) -> String {
    let [count, from, to, marks @ ..] = columns else { panic!("a conversion has three columns") };
    let [from, to] = [from, to].map(|name| camel(atom(name)));
    let [scaled, stochastic] =
        ["scaled", "stochastic"].map(|mark| marks.iter().any(|it| atom(it) == mark));
    format!(
        "Some(&Conversion {{ count: {}, from: Element::{from}, to: Element::{to}, \
         is_scaled: {scaled}, is_stochastic: {stochastic} }})",
        number(count)
    )
}

/// What each `*` of a pattern stands for, if `name` fits it.
fn captures<'a>(pattern: &str, name: &'a str) -> Option<Vec<&'a str>> {
    let Some((head, rest)) = pattern.split_once('*') else {
        return (pattern == name).then(Vec::new);
    };
    let tail = name.strip_prefix(head)?;
    (0..=tail.len()).find_map(|i| Some([vec![&tail[..i]], captures(rest, &tail[i..])?].concat()))
}

/// How each generation writes an entry. One whose number is `-` has only those of `numbering.def`.
fn spellings(entry: &[Sexp], numberings: &[Numbering], other_names: &mut Vec<String>) -> String {
    let encoding = list(&entry[2]);
    let own = (atom(&encoding[0]), (encoding[1].atom() != Some("-")).then(|| number(&encoding[1])));
    let needs = entry[3..].iter().filter_map(Sexp::form).filter(|clause| clause.0 == "needs");
    let needs: Vec<&str> = needs.flat_map(|clause| clause.1).map(atom).collect();
    let each = numberings.iter().map(|it| it.spelling(atom(&entry[1]), own, &needs, other_names));
    each.collect::<Vec<_>>().join(", ")
}

/// `mad-mix` as `MadMix`.
fn camel(name: &str) -> String {
    name.split('-').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

fn row(
    name: &str,
    entry: &[Sexp],
    cycles: &str,
    spellings: &str,
    lists: &mut BTreeMap<String, usize>,
) -> String {
    let encoding = list(&entry[2]);
    let shapes = encoding[2..].iter().map(atom).filter(|shape| !["long", "asm"].contains(shape));
    let variant = shapes.map(|shape| match shape {
        "soff" => "variant::SADDR".into(),
        "svs" => "variant::SADDR | variant::OFFEN".into(),
        "st" => "variant::IDXEN".into(),
        "x8" | "x16" | "x32" => "variant::INDEXED".into(),
        "bothen" => "variant::OFFEN | variant::IDXEN".into(),
        other => format!("variant::{}", other.to_uppercase()),
    });
    let variant = variant.reduce(|a, b| format!("{a} | {b}")).unwrap_or("0".into());
    let (mut results, mut sources, mut needs) = (String::new(), String::new(), String::new());
    let mut lacks = String::new();
    let features = |names: &[Sexp]| {
        names.iter().map(|n| format!("Feature::{},", camel(atom(n)))).collect::<String>()
    };
    let (mut flags, mut meaning) = ("Flags::NONE".to_owned(), String::new());
    let (mut memory, mut commuted) = ("None".to_owned(), "None".to_owned());
    let mut converts = "None".to_owned();
    let (mut shape, mut relatives) = ("None".to_owned(), String::new());
    let mut relate = |relation: &str, other: &str| {
        write!(relatives, "(Relation::{}, op::{}),", camel(relation), other.to_uppercase()).unwrap()
    };
    if let [before @ .., last] = &encoding[2..]
        && matches!(atom(last), "private" | "high")
    {
        relate("encoded", &full_name(&entry[1], before));
    }
    for clause in &entry[3..] {
        match clause.form() {
            Some(("out", operands)) => results.extend(operands.iter().map(operand)),
            Some(("in", operands)) => sources.extend(operands.iter().map(operand)),
            Some(("needs", names)) => needs += &features(names),
            Some(("lacks", names)) => lacks += &features(names),
            Some(("means", bindings)) => meaning.extend(bindings.iter().map(Sexp::to_string)),
            Some(("commuted", [other])) => {
                commuted = format!("Some(op::{})", atom(other).to_uppercase())
            }
            Some(("related", [relation, other])) => relate(atom(relation), atom(other)),
            Some(("matrix", columns)) => {
                flags += ".with(Flags::MATRIX)";
                shape = matrix(columns);
            }
            Some(("converts", columns)) => converts = conversion(columns),
            Some(("memory", [space, access, bytes])) => {
                let (space, access, bytes) =
                    (camel(atom(space)), camel(atom(access)), number(bytes));
                memory = format!(
                    "Some(Memory {{ space: Space::{space}, access: Access::{access}, bytes: {bytes} }})"
                );
            }
            Some(_) => panic!("{name}: unknown clause {clause}"),
            None if atom(clause) == "commutes" => {
                commuted = format!("Some(op::{})", name.to_uppercase())
            }
            None => {
                write!(flags, ".with(Flags::{})", atom(clause).to_uppercase().replace('-', "_"))
                    .unwrap()
            }
        }
    }
    // `op_sel` came with GFX9.
    if entry[3..].iter().any(|clause| clause.atom() == Some("op-sel")) {
        needs += "Feature::Gfx9Insts,";
    }
    let mut shared = |operands: String| {
        let next = lists.len();
        *lists.entry(operands).or_insert(next)
    };
    format!(
        "Def {{ name: {name:?}, mnemonic: {:?}, format: Format::{}, \
         spellings: [{spellings}], variant: {variant}, \
         results: OPERANDS_{}, sources: OPERANDS_{}, {cycles}, matrix: {shape}, conversion: {converts}, \
         relatives: &[{relatives}], memory: {memory}, flags: {flags}, \
         commuted: {commuted}, needs: Features::of(&[{needs}]), \
         lacks: Features::of(&[{lacks}]), meaning: {meaning:?} }}",
        atom(&entry[1]),
        camel(atom(&encoding[0])),
        shared(results),
        shared(sources),
    )
}

/// `SLOT:KIND:TYPE[:MARK]`, or the short name of an implicit operand.
fn operand(sexp: &Sexp) -> String {
    let text = match atom(sexp) {
        "scc" => "scc:scc:b1",
        "m0" => "m0:m0:b32",
        "vcc" => "vcc:vcc:b1",
        "sdst" => "sdst:mask:b1",
        "mask" => "mask:mask:b1",
        other => other,
    };
    let parts: Vec<&str> = text.split(':').collect();
    let [slot, kind, type_name, marks @ ..] = &parts[..] else { panic!("bad operand {text}") };
    let kind = match *kind {
        "m0" | "vcc" => format!("Fixed(Reg::{})", kind.to_uppercase()),
        other => camel(other),
    };
    let (number, bits) = match *type_name {
        "v2i16" => ("PackedInt", "32"),
        "v2f16" => ("PackedFloat", "32"),
        "v2i32" => ("PackedInt", "64"),
        "v2f32" => ("PackedFloat", "64"),
        "mixed" => ("Mixed", "32"),
        "var" => ("Unsigned", "0"),
        _ => match type_name.split_at(1) {
            ("b" | "u", bits) => ("Unsigned", bits),
            ("i", bits) => ("Signed", bits),
            ("f", bits) => ("Float", bits),
            _ => panic!("bad type in {text}"),
        },
    };
    let file =
        camel(marks.iter().find(|mark| ["agpr", "either"].contains(mark)).unwrap_or(&"vgpr"));
    let tied = [("tied", 0), ("tied1", 1)].into_iter().find(|(mark, _)| marks.contains(mark));
    format!(
        "OperandDef {{ slot: Slot::{}, kind: Kind::{kind}, bits: {bits}, number: Number::{number}, \
         tied: {:?}, early_clobber: {}, optional: {}, is_half: {}, file: File::{file} }},",
        camel(slot),
        tied.map(|(_, result)| result),
        marks.contains(&"early"),
        marks.contains(&"optional"),
        bits == "16" || marks.contains(&"half"),
    )
}
