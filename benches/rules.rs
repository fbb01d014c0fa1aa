//! What rules cost before any kernel is compiled.

use criterion::{Criterion, criterion_group, criterion_main};
use egisel::{Rules, Source};
use egisel_rule_lang::RuleSet;
use egisel_verify::rules::{self, Cache};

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
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache::new(folder.path());
    let load = |cache| rules::load(built_in.set(), &files, cache).unwrap();
    load(Some(&cache));
    criterion
        .bench_function("rules/100 verified before", |bencher| bencher.iter(|| load(Some(&cache))));
    criterion.bench_function("rules/100 new", |bencher| bencher.iter(|| load(None)));
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10);
    targets = loading
}
criterion_main!(benches);
