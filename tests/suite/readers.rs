//! Damaged files are refused or used, and never cause a panic, an internal error or a hang.
//! What a reader accepts goes on to the compiler, the interpreter or the emulator.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use egisel::{Error, Options, Rules, Source};
use egisel_emulator::CodeObject;
use egisel_interpreter::{self as interpreter, Interpreter};
use egisel_launch::{Arg, Launch};
use fastrand::Rng;

use crate::damage::{damage, pick};
use crate::support::{Folder, compile, only, read, sources};

const STEP_LIMIT: u64 = 20_000;

/// Uses a damaged file, and tells whether it was accepted.
type Consumer = Box<dyn Fn(&[u8]) -> bool>;

struct Format {
    extension: &'static str,
    is_text: bool,
    samples: Vec<(Vec<u8>, Consumer)>,
}

fn use_ir(bytes: &[u8]) -> bool {
    let options =
        Options { check_passes: true, level: bytes.len() as u8 % 4, ..Options::new("gfx900") };
    match egisel::compile(bytes, &options).and_then(|program| program.code_object()) {
        Err(Error::Internal(message)) => panic!("{message}"),
        result => result.is_ok(),
    }
}

fn use_rules(bytes: &[u8]) -> bool {
    let mut files = Rules::built_in().set().sources();
    files.retain(|file| file.name.ends_with("operators.rules"));
    files.push(Source::new("damaged.rules", String::from_utf8_lossy(bytes)));
    let isa = egisel_isa::instruction_set();
    let compiled = egisel_rule_lang::compile(&files, files.len() - 1, &isa);
    let describe = |diagnostics| egisel::RuleErrors { sources: files, diagnostics }.render(false);
    compiled.map_err(describe).is_ok()
}

fn use_object(bytes: &[u8], launches: &[Launch]) -> bool {
    let Ok(object) = CodeObject::load(bytes) else { return false };
    launches.iter().for_each(|launch| drop(egisel_emulator::run(&object, launch, STEP_LIMIT)));
    true
}

fn use_launches(bytes: &[u8], module: &egisel_llvm_ir::Module, object: &[u8]) -> bool {
    let Ok(mut launches) = egisel_launch::parse(bytes) else { return false };
    // Running a launch takes a few copies of its buffers, which may rightly be as large as 1 GiB.
    let is_large = |arg: &Arg| matches!(arg, Arg::Buffer(buffer) if buffer.bytes.len() > 1 << 24);
    launches.retain(|launch| !launch.args.iter().any(is_large));
    let options =
        interpreter::Options { step_limit: STEP_LIMIT, strict: true, ..Default::default() };
    for launch in &launches {
        if let Ok(run) = Interpreter::new(module).run(launch, &options) {
            drop(launch.check(&run.buffers()));
        }
    }
    use_object(object, &launches)
}

/// Each function of the cases by itself, and the smaller of `generated` programs.
fn modules(generated: u64) -> Vec<String> {
    let mut modules = vec![read("llvm-ir/tests/bitcode/every-construct.ll")];
    for folder in [
        "cases/faults",
        "cases/inputs",
        "cases/lowering",
        "cases/topics",
        "filetests/select",
        "filetests/select/idioms",
        "filetests/select/addressing",
        "filetests/finish/memory-model",
    ] {
        for path in sources(&format!("tests/{folder}")) {
            let ir = fs::read_to_string(path).unwrap();
            let headers = ir.lines().filter(|line| line.starts_with("define "));
            let names = headers.filter_map(|line| line.split(['@']).nth(1)?.split('(').next());
            modules.extend(names.map(|name| only(&ir, name)));
        }
    }
    let programs = (0..generated).map(|seed| crate::support::generated(seed).source());
    modules.extend(programs.filter(|source| source.len() < 8000));
    modules
}

/// One in `sparseness` of the modules is also a sample of bitcode.
fn formats(generated: u64, sparseness: usize) -> [Format; 5] {
    let (modules, folder) = (modules(generated), Folder::new());
    let assemble = |ir: &String| {
        let output = folder.write("k.ll", ir).output("llvm-as-22", &["k.ll", "-o", "-"]);
        output.status.success().then_some(output.stdout)
    };
    let bitcode: Vec<_> = modules.iter().step_by(sparseness).filter_map(assemble).collect();

    let mut rules = Vec::new();
    for file in Rules::built_in().set().sources() {
        let forms = file.text.split("\n(").skip(1).map(|form| format!("({form}\n"));
        let (helpers, others): (Vec<_>, Vec<_>) = forms.partition(|it| it.starts_with("(define"));
        let with_helpers = |form: String| {
            let name = |helper: &'_ String| {
                helper[8..].trim_start_matches('(').split(' ').next().map(str::to_owned)
            };
            let used =
                helpers.iter().filter(|it| name(it).is_some_and(|name| form.contains(&name)));
            (used.cloned().collect::<String>() + &form).into_bytes()
        };
        rules.extend(others.into_iter().map(with_helpers));
    }

    let (mut launches, mut objects) = (Vec::<(_, Consumer)>::new(), Vec::<(_, Consumer)>::new());
    for path in [sources("tests/cases/faults"), sources("tests/filetests/select/idioms")].concat() {
        let ir = fs::read_to_string(&path).unwrap();
        let text = fs::read(path.with_extension("json")).unwrap();
        let (module, parsed) =
            (egisel_llvm_ir::read(ir.as_bytes()).unwrap(), egisel_launch::parse(&text).unwrap());
        let object = compile(&ir).code_object().unwrap();
        objects.push((object.clone(), Box::new(move |bytes| use_object(bytes, &parsed))));
        launches.push((text, Box::new(move |bytes| use_launches(bytes, &module, &object))));
    }

    let all = |files: Vec<Vec<u8>>, consumer: fn(&[u8]) -> bool| {
        files.into_iter().map(|file| (file, Box::new(consumer) as Consumer)).collect()
    };
    let texts = modules.into_iter().map(String::into_bytes).collect();
    [
        Format { extension: "ll", is_text: true, samples: all(texts, use_ir) },
        Format { extension: "bc", is_text: false, samples: all(bitcode, use_ir) },
        Format { extension: "rules", is_text: true, samples: all(rules, use_rules) },
        Format { extension: "json", is_text: true, samples: launches },
        Format { extension: "hsaco", is_text: false, samples: objects },
    ]
}

impl Format {
    fn damaged(&self, seed: u64) -> (Vec<u8>, &Consumer) {
        let rng = &mut Rng::with_seed(Rng::with_seed(seed).u64(..));
        let ((sample, consumer), (donor, _)) = (pick(&self.samples, rng), pick(&self.samples, rng));
        (damage(sample, donor, self.is_text, rng), consumer)
    }
}

#[test]
fn a_sample_of_damaged_files_is_refused_or_used() {
    for format in formats(20, 16) {
        let count = if format.extension == "rules" { 60 } else { 400 };
        let accepts = |&seed: &u64| {
            let (bytes, consumer) = format.damaged(seed);
            consumer(&bytes)
        };
        let accepted = (0..count).filter(accepts).count() as u64;
        assert!((1..count).contains(&accepted), "{accepted} .{} files pass", format.extension);
    }
}

/// Gives the formats equal time. Failing inputs are kept in `findings`, where `current` is the
/// one in use, should the process run out of memory.
#[test]
#[ignore = "runs for EGISEL_FUZZ_SECONDS, from EGISEL_FUZZ_SEED on"]
fn a_long_run_finds_nothing() {
    const HANG: Duration = Duration::from_secs(120);
    let setting = |name, default| env::var(name).map_or(default, |text| text.parse().unwrap());
    let (first, seconds) = (setting("EGISEL_FUZZ_SEED", 0), setting("EGISEL_FUZZ_SECONDS", 3600));
    let (pulse, pulses) = mpsc::channel();
    fs::create_dir_all("findings").unwrap();
    let worker = thread::spawn(move || {
        let (formats, start) = (formats(400, 2), Instant::now());
        // For each format: the time spent, the inputs tried and accepted, and the slowest.
        let (mut totals, mut failures) = ([(Duration::ZERO, 0, 0, Duration::ZERO); 5], 0);
        for seed in (first..).take_while(|_| start.elapsed().as_secs() < seconds) {
            let (format, total) = formats.iter().zip(&mut totals).min_by_key(|it| it.1.0).unwrap();
            let ((bytes, consumer), began) = (format.damaged(seed), Instant::now());
            fs::write("findings/current", &bytes).unwrap();
            let outcome = catch_unwind(AssertUnwindSafe(|| consumer(&bytes)));
            let (time, extension) = (began.elapsed(), format.extension);
            if outcome.is_err() {
                fs::write(format!("findings/{seed}.{extension}"), &bytes).unwrap();
                failures += 1;
            } else if time > total.3 {
                fs::write(format!("findings/slowest.{extension}"), &bytes).unwrap();
            }
            let accepted = u64::from(outcome.unwrap_or(false));
            *total = (total.0 + time, total.1 + 1, total.2 + accepted, total.3.max(time));
            pulse.send(()).unwrap();
        }
        for (Format { extension, .. }, (_, tried, accepted, slowest)) in formats.iter().zip(totals)
        {
            println!(
                ".{extension}: {tried} inputs, {accepted} accepted, the slowest {slowest:.1?}"
            );
        }
        failures
    });
    pulses.recv().unwrap();
    let end = std::iter::repeat_with(|| pulses.recv_timeout(HANG)).find_map(Result::err);
    assert_ne!(end, Some(RecvTimeoutError::Timeout), "findings/current hangs");
    assert_eq!(worker.join().unwrap(), 0, "the inputs that fail are in findings");
}
