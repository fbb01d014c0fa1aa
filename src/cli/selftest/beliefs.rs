//! The probes of `beliefs.ll`, which take more than one instruction.

use egisel_isa::{Feature, Target};
use egisel_launch::Element;

use super::probe::{Input, Output, Probe, Sharing};
use super::values::Values;

pub fn probes(target: &Target) -> impl Iterator<Item = Probe> {
    let paragraphs = include_str!("beliefs.ll").split("\n\n").filter(|it| it.contains("define "));
    let texts = paragraphs.flat_map(|text| {
        let each = field(text, "for").unwrap_or("-").split(", ");
        each.enumerate().map(move |(n, word)| (text.replace('$', word), (word != "-").then_some(n)))
    });
    let is_met = |need: &str| {
        let named = Feature::ALL.iter().find(|it| it.name() == need.trim_start_matches('!'));
        target.has(*named.expect("a feature")) != need.starts_with('!')
    };
    let suited = texts
        .filter(move |(text, _)| field(text, "needs").is_none_or(|it| it.split(' ').all(is_met)));
    suited.map(|(text, variant)| probe(&text, variant, target))
}

fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix("; ")?.strip_prefix(name)?.strip_prefix(": "))
}

/// The size of a value of this type, and its elements.
fn layout(llvm_type: &str) -> (usize, Element) {
    let (count, name) =
        llvm_type.trim_matches(['<', '>']).split_once(" x ").unwrap_or(("1", llvm_type));
    let element = match name {
        "half" => Element::F16,
        "float" => Element::F32,
        "double" => Element::F64,
        "i16" => Element::U16,
        "i64" => Element::U64,
        _ => Element::U32,
    };
    (count.parse::<usize>().expect("a length") * element.bytes(), element)
}

fn probe(text: &str, variant: Option<usize>, target: &Target) -> Probe {
    let signature = || {
        let (result, rest) = text.split_once("define ")?.1.split_once(" @")?;
        let (name, rest) = rest.lines().next()?.split_once('(')?;
        Some((result, name, rest.strip_suffix('{')?.rsplit_once(')')?))
    };
    let (result, name, (parameters, attributes)) = signature().expect("a definition");
    let input = |parameter: &str| {
        let llvm_type = parameter.rsplit_once(" %").expect("a parameter").0.to_owned();
        let (bytes, element) = layout(&llvm_type);
        let values =
            if element.is_float() { Values::Floats } else { Values::Integers }(element.bytes());
        match llvm_type.starts_with("ptr") {
            true => Input { llvm_type, bytes: 32, values, sharing: Sharing::All },
            false => Input { llvm_type, bytes, values, sharing: Sharing::None },
        }
    };
    let inputs: Vec<Input> = parameters.split(", ").map(input).collect();
    let arguments = inputs.iter().enumerate().map(|(n, it)| format!("{} %in{n}", it.llvm_type));
    let arguments = arguments.collect::<Vec<_>>().join(", ");
    let number = |name| field(text, name).map_or(0.0, |it| it.parse().expect("a number"));
    let (bytes, element) = layout(result);
    Probe {
        name: variant.map_or(name.replace('_', "-"), |n| format!("{}-{n}", name.replace('_', "-"))),
        body: format!("  %out0 = call {result} @{name}({arguments})\n"),
        inputs,
        outputs: vec![Output { llvm_type: result.into(), bytes, element }],
        definitions: text
            .replace("define ", "define internal ")
            .replace(" {\n", " alwaysinline {\n")
            + "\n",
        attributes: attributes.into(),
        group: target.wave_size,
        groups: 512 / target.wave_size,
        ulp: number("ulp"),
        abs: number("abs"),
    }
}
