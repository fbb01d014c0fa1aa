//! No false rule is proved, and none changes a listing. Proofs need z3.

use std::collections::BTreeMap;
use std::fs;

use serde_json::Value;

use crate::support::{Folder, read, sources, text};

const FOLDER: &str = "tests/cases/false-rules";

/// Rules that are true, and stand beside a false one to show its harm.
const TRUE: [&str; 2] = ["fadd-zero", "v-mul"];

const KERNEL: &str = "define float @f(ptr addrspace(1) %p, float %a) {
  %b = load float, ptr addrspace(1) %p
  %sine = call float @llvm.sin.f32(float %a)
  %quotient = fdiv afn float %sine, %b
  ret float %quotient
}";

/// Each rule's status and reason, by its name.
fn verdicts(folder: &Folder) -> BTreeMap<String, (String, String)> {
    let output = folder.output("egisel", &["verify", "my.rules", "--prove", "--json"]);
    let report: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    let field = |rule: &Value, key: &str| rule[key].as_str().unwrap_or_default().to_owned();
    let rules = report["rules"].as_array().unwrap().iter();
    rules
        .map(|rule| (field(rule, "name"), (field(rule, "status"), field(rule, "reason"))))
        .collect()
}

fn compile(folder: &Folder, flags: &[&str]) -> std::process::Output {
    folder.output("egisel", &[&["compile", "k.ll", "--mcpu", "gfx900"], flags].concat())
}

fn folder_with(rules: &str) -> Folder {
    let folder = Folder::new();
    folder.write("k.ll", KERNEL).write("my.rules", read(&format!("{FOLDER}/{rules}")));
    folder
}

#[test]
fn a_false_rule_of_each_kind_is_refuted_and_stops_the_compile() {
    let mut count = 0;
    for file in ["floats", "errors", "memory", "lanes", "declarations"] {
        let folder = folder_with(&format!("{file}.rules"));
        let refusal = compile(&folder, &["--rules", "my.rules"]);
        assert!(refusal.stdout.is_empty() && refusal.status.code() == Some(1), "{file}");
        for (name, (status, reason)) in verdicts(&folder) {
            assert!(
                status == "failed" && !reason.contains("never applies"),
                "{name} is {status}: {reason}"
            );
            assert!(text(&refusal.stderr).contains(&format!("error: the rule `{name}`")), "{name}");
            count += 1;
        }
    }
    assert!(count >= 100);
}

#[test]
fn a_false_rule_that_nothing_refutes_is_left_out() {
    let folder = folder_with("left-out.rules");
    let compiled = compile(&folder, &["--rules", "my.rules"]);
    assert_eq!(text(&compiled.stdout), text(&compile(&folder, &[]).stdout));
    for (name, (status, _)) in verdicts(&folder) {
        assert!(status == "assumed" || status == "tested", "{name} is {status}");
        assert!(
            text(&compiled.stderr).contains(&format!("the rule `{name}` is left out")),
            "{name}"
        );
    }
}

#[test]
fn no_false_rule_changes_the_kernel_that_it_would_harm() {
    let kernels = sources(&format!("{FOLDER}/with-kernels"));
    assert_eq!(kernels.len(), 20);
    for kernel in kernels {
        let folder = Folder::new();
        folder.write("k.ll", fs::read(&kernel).unwrap());
        folder.write("my.rules", fs::read(kernel.with_extension("rules")).unwrap());
        for (name, (status, _)) in verdicts(&folder) {
            assert!(status != "proved" || TRUE.contains(&name.as_str()), "{name}");
        }
        let listing = compile(&folder, &["--rules", "my.rules"]).stdout;
        assert!(listing.is_empty() || listing == compile(&folder, &[]).stdout, "{kernel:?}");
    }
}
