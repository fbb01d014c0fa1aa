//! File tests: each input under this folder, with its exact output beside it in `NAME.out`.
//!
//! Each line `; RUN: ARGUMENTS` of an input runs `egisel pass ARGUMENTS INPUT`. `tests/bless`
//! rewrites the outputs, and their diff is then what there is to review.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use rayon::prelude::*;

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

fn with_extensions(extensions: &[&str]) -> Vec<PathBuf> {
    let mut all = files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/filetests"));
    all.retain(|path| {
        extensions.iter().any(|wanted| path.extension().is_some_and(|own| own == *wanted))
    });
    all.sort();
    all
}

/// What the command prints, and its status if that is not 0.
fn pass(arguments: &str, input: &Path) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_egisel"));
    command.current_dir(input.parent().unwrap()).env("NO_COLOR", "1");
    let output = command
        .arg("pass")
        .args(arguments.split_whitespace())
        .arg(input.file_name().unwrap())
        .output()
        .unwrap();
    let status =
        if output.status.success() { String::new() } else { format!("{}\n", output.status) };
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap() + &status
}

fn runs(input: &Path) -> Vec<String> {
    let text = fs::read_to_string(input).unwrap();
    let runs: Vec<_> =
        text.lines().filter_map(|line| line.strip_prefix("; RUN: ")).map(String::from).collect();
    assert!(!runs.is_empty(), "{} has no RUN line", input.display());
    runs
}

#[test]
fn each_input_gives_the_output_beside_it() {
    let difference = |input: &PathBuf| {
        let section =
            |arguments: &String| format!("; RUN: {arguments}\n{}", pass(arguments, input));
        let found = runs(input).iter().map(section).collect::<Vec<_>>().join("\n");
        let path = input.with_extension("out");
        if env::var_os("EGISEL_BLESS").is_some() {
            fs::write(&path, &found).unwrap();
        }
        let expected = fs::read_to_string(&path).unwrap_or_default();
        let same = found.lines().zip(expected.lines()).take_while(|(a, b)| a == b).count();
        let [found, expected] = [&found, &expected].map(|text| text.lines().nth(same));
        (found != expected).then(|| {
            format!("{}:{}: expected {expected:?}, found {found:?}\n", path.display(), same + 1)
        })
    };
    let differences: String =
        with_extensions(&["ll", "mir", "s"]).par_iter().filter_map(difference).collect();
    assert!(
        differences.is_empty(),
        "{differences}If that is meant, run tests/bless and read the diff."
    );
}

#[test]
fn each_output_has_an_input() {
    let inputs = with_extensions(&["ll", "mir", "s"]);
    let expected: Vec<_> = inputs.iter().map(|input| input.with_extension("out")).collect();
    assert_eq!(with_extensions(&["out"]), expected);
}

/// Each function's machine IR, read back, gives the code that the function gave.
#[test]
fn machine_ir_reads_back() {
    let inputs = with_extensions(&["ll"]).into_par_iter();
    inputs.filter(|input| !input.parent().unwrap().ends_with("refused")).for_each(|input| {
        let flags = runs(&input)[0].split_once(' ').unwrap().1.to_owned();
        let [before, after] =
            ["schedule", "regalloc"].map(|name| pass(&format!("{name} {flags}"), &input));
        let folder = tempfile::tempdir().unwrap();
        for (machine_ir, code) in before.split("; \"").zip(after.split("; \"")).skip(1) {
            let path = folder.path().join("f.mir");
            fs::write(&path, format!("; \"{machine_ir}")).unwrap();
            assert_eq!(
                pass(&format!("regalloc {flags}"), &path),
                code.split_once('\n').unwrap().1,
                "{}",
                input.display()
            );
        }
    });
}
