//! The report as one page. Its script builds all that is shown from JSON, as text nodes only.

use egisel::Program;
use serde_json::json;

use super::report::Report;

pub fn page(report: &Report, program: &Program, answer: Option<String>) -> String {
    let figures = program.statistics();
    let data = json!({
        "report": report,
        "listing": program.listing(),
        "figures": figures,
        "answer": answer,
    });
    format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        script = include_str!("page.js"),
        // With no `<` in it, the data cannot end its element.
        data = data.to_string().replace('<', "\\u003c"),
    )
}
