//! The time that each phase takes, on the example kernel and on generated ones of growing size.
//! Set `EGISEL_BENCH_IR` to a file's path to measure that too.

use std::fmt::Write;

use criterion::{BatchSize, Criterion, Throughput, criterion_group, criterion_main};
use egisel::{Options, Rules};
use egisel_emitter::{Context, Platform};
use egisel_isa::Target;

/// Rounds of a hash with table look-ups, each of 9 instructions. If `branches` is set, each round
/// also has a divergent branch round a store.
fn generated(rounds: usize, branches: bool) -> String {
    let mut ir = "define amdgpu_kernel void @hash(ptr addrspace(1) %table, i32 %b0) {
        %a0 = call i32 @llvm.amdgcn.workitem.id.x()\n"
        .to_owned();
    for n in 0..rounds {
        let (next, constant, rotation) = (n + 1, n * 40_503 + 77, n % 31 + 1);
        writeln!(
            ir,
            "%low{n} = and i32 %a{n}, 255
             %place{n} = getelementptr inbounds i32, ptr addrspace(1) %table, i32 %low{n}
             %entry{n} = load i32, ptr addrspace(1) %place{n}
             %mixed{n} = xor i32 %entry{n}, %b{n}
             %sum{n} = add i32 %mixed{n}, {constant}
             %turned{n} = call i32 @llvm.fshl.i32(i32 %sum{n}, i32 %sum{n}, i32 {rotation})
             %a{next} = add i32 %turned{n}, %a{n}
             %shifted{n} = lshr i32 %a{n}, 3
             %b{next} = sub i32 %shifted{n}, %b{n}"
        )
        .unwrap();
        if branches {
            writeln!(
                ir,
                "%rare{n} = icmp ult i32 %sum{n}, %low{n}
                 br i1 %rare{n}, label %then{n}, label %join{n}
                 then{n}:
                 store i32 %sum{n}, ptr addrspace(1) %place{n}
                 br label %join{n}
                 join{n}:"
            )
            .unwrap();
        }
    }
    ir + &format!("store i32 %a{rounds}, ptr addrspace(1) %table\nret void\n}}")
}

/// Measures the phases on the module's largest function, and the whole compiler on all of it.
fn measure(criterion: &mut Criterion, name: &str, source: &str) {
    let (target, platform, rules) =
        (Target::by_name("gfx900").unwrap(), Platform::default(), Rules::built_in());
    let options = Options { check_passes: false, ..Options::new(target.name) };
    let module = egisel_llvm_ir::read(source.as_bytes()).unwrap();
    let lowering = options.lowering(&module, &target).unwrap();
    let size = |id| module.function(id).insts.len();
    let largest = lowering.functions().iter().copied().max_by_key(|&id| size(id)).unwrap();
    let context = Context { target: &target, platform: &platform, linkage: lowering.linkage() };

    let ssa = lowering.lower(largest, Default::default()).unwrap();
    let selection = egisel_egraph_isel::Options::at(options.level);
    let select = || egisel_egraph_isel::select(&ssa, rules.set(), &target, &selection).unwrap();
    let schedule = |mut mir| {
        egisel_emitter::schedule(&mut mir, &target);
        mir
    };
    let allocate =
        |mir| egisel_emitter::allocate(mir, &target, 3, false, Default::default()).unwrap();
    let finish = |code| egisel_emitter::finish(code, &context, Default::default()).unwrap();
    let selected = select();
    let scheduled = schedule(selected.clone());
    let allocated = allocate(scheduled.clone());
    let program = egisel::compile(source.as_bytes(), &options).unwrap();

    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Elements(size(largest) as u64)).sample_size(20);
    let large = BatchSize::LargeInput;
    group.bench_function("read", |b| b.iter(|| egisel_llvm_ir::read(source.as_bytes())));
    group.bench_function("lower", |b| {
        b.iter(|| options.lowering(&module, &target).unwrap().lower(largest, Default::default()))
    });
    group.bench_function("select", |b| b.iter(select));
    group.bench_function("schedule", |b| b.iter_batched(|| selected.clone(), schedule, large));
    group.bench_function("allocate", |b| b.iter_batched(|| scheduled.clone(), allocate, large));
    group.bench_function("finish", |b| b.iter_batched(|| allocated.clone(), finish, large));
    group.bench_function("link", |b| b.iter(|| program.code_object()));
    group.bench_function("print", |b| b.iter(|| program.listing()));
    group.bench_function("whole", |b| {
        b.iter(|| egisel::compile(source.as_bytes(), &options)?.code_object())
    });
    group.finish();
}

fn phases(criterion: &mut Criterion) {
    measure(criterion, "matmul", include_str!("../examples/matmul.ll"));
    measure(criterion, "straight-200", &generated(22, false));
    measure(criterion, "straight-30000", &generated(3333, false));
    measure(criterion, "branches-2000", &generated(1000, true));
    if let Some(path) = std::env::var_os("EGISEL_BENCH_IR") {
        measure(criterion, "file", &std::fs::read_to_string(path).unwrap());
    }
}

criterion_group!(benches, phases);
criterion_main!(benches);
