//! What rules cost before any kernel is compiled.

use std::fs;
use std::process::Command;

use criterion::{Criterion, criterion_group, criterion_main};
use egisel::{Rules, Source};
use egisel_rule_lang::RuleSet;
use egisel_verify as rules;

fn loading(criterion: &mut Criterion) {
    let built_in = Rules::built_in();
    let bytes = built_in.set().to_bytes();
    // A boxed slice of this size is aligned far beyond the 8 bytes that the tables need.
    let tables: &'static [u8] = bytes.leak();
    criterion.bench_function("rules/built-in", |bencher| {
        bencher.iter(|| RuleSet::from_static(std::hint::black_box(tables)).unwrap())
    });

    let rule = |n| format!("(equal undo-{n} (sub (add ?x {n}) {n}) ?x)\n");
    let files = [Source::new("hundred.rules", (1..=100).map(rule).collect::<String>())];
    criterion.bench_function("rules/100 new", |bencher| {
        bencher.iter(|| rules::load(built_in.set(), &files, rules::Trust::Marked, None).unwrap())
    });

    // A process reads cached tables only once, so their cost shows only between whole commands.
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("hundred.rules"), &files[0].text).unwrap();
    fs::write(folder.path().join("k.ll"), "define amdgpu_kernel void @k() {\n ret void\n}")
        .unwrap();
    for (name, more) in [("none", &[][..]), ("100 verified before", &["--rules", "hundred.rules"])]
    {
        let mut command = Command::new(env!("CARGO_BIN_EXE_egisel"));
        command.current_dir(&folder).env("EGISEL_CACHE", folder.path());
        command.args(["compile", "k.ll", "--mcpu", "gfx900"]).args(more);
        criterion.bench_function(&format!("rules/compile with {name}"), |bencher| {
            bencher.iter(|| assert!(command.output().unwrap().status.success()))
        });
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10);
    targets = loading
}
criterion_main!(benches);
