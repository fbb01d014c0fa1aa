//! The report as one page. Its script builds all that is shown from JSON, as text nodes only.
//!
//! Each function has an element of its own, which is read only when it is shown.

use egisel::{ListedLine, Program};
use egisel_llvm_ir::Pos;
use serde::Serialize;
use serde_json::json;

use super::report::Report;
use super::source::{Source, printable};

fn element(id: &str, data: &impl Serialize) -> String {
    // With no `<` in it, the data cannot end its element.
    let data = serde_json::to_string(data).unwrap_or_default().replace('<', "\\u003c");
    format!("<script id=\"{id}\" type=\"application/json\">{data}</script>\n")
}

pub fn page(source: &Source, report: &Report, program: &Program, answer: Option<String>) -> String {
    let Report { file, target, lines, functions, rules } = report;
    let names: Vec<_> = functions.iter().map(|function| &function.name).collect();
    let mut data = element(
        "data",
        &json!({"file": file, "target": target, "lines": lines, "names": names, "rules": rules, "answer": answer}),
    );
    let finished: Vec<_> = program.statistics().into_iter().zip(program.listed_lines()).collect();
    for (index, function) in functions.iter().enumerate() {
        let own = finished.iter().find(|(figures, _)| printable(&figures.name) == function.name);
        let row = |line: &ListedLine| {
            let place =
                line.source.as_ref().map(|(file, line)| printable(&format!("{file}:{line}")));
            (printable(&line.text), line.origin.map(|origin| source.line_of(Pos(origin))), place)
        };
        let listing: Vec<_> = own.iter().flat_map(|own| &own.1).map(row).collect();
        data += &element(&format!("function-{index}"), &(function, own.map(|own| &own.0), listing));
    }
    format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        script = include_str!("page.js"),
        data = data
    )
}
