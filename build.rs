//! Compiles `rules/*.rules` to tables, so that the built-in rules cost nothing at start-up.

use std::path::PathBuf;
use std::{env, fs, io, process};

use egisel_rule_lang::Source;

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=rules");
    let mut sources = Vec::new();
    for entry in fs::read_dir("rules")? {
        let entry = entry?;
        let name = format!("rules/{}", entry.file_name().display());
        if name.ends_with(".rules") {
            sources.push(Source::new(name, fs::read_to_string(entry.path())?));
        }
    }
    sources.sort_by(|a, b| a.name.cmp(&b.name));
    let compiled =
        egisel_rule_lang::compile(&sources, sources.len(), &egisel_isa::instruction_set());
    let rules = compiled.unwrap_or_else(|errors| {
        errors.iter().for_each(|error| eprintln!("{}", error.describe(&sources)));
        process::exit(1)
    });
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(folder.join("rules.bin"), rules.to_bytes())
}
