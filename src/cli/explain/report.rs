//! What the text and the page both show.

use std::collections::{BTreeMap, HashMap, VecDeque};

use egisel_egraph_isel::explain::{self, Explanation};
use egisel_mir as mir;
use egisel_rule_lang::{RuleId, RuleSet};
use serde::Serialize;

use super::pressure;
use super::source::{Source, printable};
use crate::cli::failure::Failure;
use crate::cli::forms::Forms;

#[derive(Serialize)]
pub struct Report {
    pub file: String,
    pub target: String,
    /// The IR.
    pub lines: Vec<String>,
    pub functions: Vec<Function>,
    /// The rules that the functions mention, by number.
    pub rules: BTreeMap<u32, Rule>,
}

#[derive(Serialize)]
pub struct Rule {
    pub name: String,
    pub place: String,
    pub text: String,
}

#[derive(Serialize)]
pub struct Function {
    pub name: String,
    pub line: usize,
    /// The scheduled code, on virtual registers.
    pub rows: Vec<Row>,
    pub choices: Vec<Choice>,
    classes: Vec<Class>,
}

#[derive(Serialize)]
pub struct Row {
    pub text: String,
    pub choice: Option<usize>,
    /// The scalar and vector registers that are live after it.
    pressure: [u32; 2],
}

#[derive(Serialize)]
pub struct Choice {
    class: usize,
    pub way: Way,
    pub lines: Vec<usize>,
    pub chain: Vec<u32>,
    pub alternatives: Vec<Way>,
}

#[derive(Serialize)]
pub struct Way {
    pub rule: Option<u32>,
    pub code: String,
    pub cost: f32,
    /// How a way that was not taken compares.
    pub verdict: String,
}

#[derive(Serialize)]
struct Class {
    name: String,
    knowledge: String,
    needed: bool,
    /// Each form's operator, operands, and the rule that added it.
    forms: Vec<(String, Vec<usize>, Option<u32>)>,
}

impl Rule {
    pub fn new(set: &RuleSet, forms: &Forms, id: RuleId) -> Rule {
        let rule = set.rule(id);
        let text = forms.text_of_rule(&rule);
        Rule {
            name: printable(rule.name),
            place: printable(&format!("{}:{}", rule.file, rule.line)),
            text: text.lines().map(printable).collect::<Vec<_>>().join("\n"),
        }
    }
}

/// How a way that lost compares with the one that was taken.
pub fn comparison(alternative: &explain::Alternative) -> String {
    match alternative.extra {
        Some(extra) if extra >= 0.005 => format!("{extra:.2} dearer with its operands"),
        Some(extra) if extra > -0.005 => "no cheaper with its operands".to_owned(),
        Some(extra) => format!("{:.2} cheaper on its own, which extraction did not take", -extra),
        None if alternative.way.scalar => "but its result is scalar".to_owned(),
        None => "but its result is one for each lane".to_owned(),
    }
}

impl Report {
    pub fn new(source: &Source) -> Result<Report, Failure> {
        let selections = source.ask(|function, subject| {
            Ok((printable(&function.name), source.line_of(function.pos), subject.explain()?))
        })?;
        let (set, mut rules) = (source.rules(), BTreeMap::new());
        let files = Forms::new(set.sources());
        let mut mention = |id: RuleId| {
            rules.entry(id.0).or_insert_with(|| Rule::new(set, &files, id));
            id.0
        };
        let mut functions = Vec::new();
        for (name, line, (code, explanation)) in selections {
            let Explanation { blocks, choices, classes } = explanation;
            let choices = choices.into_iter().map(|it| choice(source, it, &mut mention)).collect();
            let class = |class: explain::ShownClass| Class {
                name: class.name,
                knowledge: class.knowledge,
                needed: class.needed,
                forms: (class.forms.into_iter())
                    .map(|form| (form.operator, form.operands, form.rule.map(&mut mention)))
                    .collect(),
            };
            let classes = classes.into_iter().map(class).collect();
            functions.push(Function {
                name,
                line,
                rows: rows(source, code, &blocks),
                choices,
                classes,
            });
        }
        let (file, target) = (printable(&source.input.name), source.target.id());
        Ok(Report { file, target, lines: source.lines(), functions, rules })
    }
}

fn choice(
    source: &Source,
    choice: explain::Choice,
    mention: &mut impl FnMut(RuleId) -> u32,
) -> Choice {
    let chain = choice.chain.into_iter().map(&mut *mention).collect();
    let mut way = |way: explain::Way, verdict| Way {
        rule: way.rule.map(&mut *mention),
        code: way.code,
        cost: way.cost,
        verdict,
    };
    let mut lines: Vec<_> = choice.covers.iter().map(|&pos| source.line_of(pos)).collect();
    lines.dedup();
    let alternatives =
        choice.alternatives.iter().map(|it| way(it.way.clone(), comparison(it))).collect();
    Choice { class: choice.class, way: way(choice.way, String::new()), lines, chain, alternatives }
}

/// Schedules the code. An instruction keeps its text as it moves, and is known by that.
fn rows(source: &Source, mut code: mir::Function, blocks: &[Vec<Option<usize>>]) -> Vec<Row> {
    let selected = code.to_string();
    let mut lines = selected.lines();
    let mut choices: HashMap<&str, VecDeque<Option<usize>>> = HashMap::new();
    for (block, sources) in code.blocks.iter().zip(blocks) {
        // A block's label and phis come before its instructions, and its terminator after.
        let sources =
            std::iter::repeat_n(&None, 1 + block.phis.len()).chain(sources).chain([&None]);
        sources
            .zip(&mut lines)
            .for_each(|(&it, line)| choices.entry(line).or_default().push_back(it));
    }
    if source.options.level > 0 {
        egisel_emitter::schedule(&mut code, &source.target);
    }
    let row = |(line, pressure)| Row {
        choice: choices.get_mut(line).and_then(VecDeque::pop_front).flatten(),
        text: printable(line),
        pressure,
    };
    let scheduled = code.to_string();
    scheduled.lines().zip(pressure::by_line(&code)).map(row).collect()
}
