//! What it costs to go from 30,000 to 300,000 IR instructions, in each way that a module can grow.
//! Arguments pick shapes by name, and `--emit` writes the modules to the current folder instead.
//!
//! Each compilation has a process and one thread to itself, and the command's heap. Its peak memory
//! comes from Linux's `/proc`.

#[path = "../../src/heap.rs"]
mod heap;
mod shapes;

use std::path::Path;
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::Instant;
use std::{array, env, fs, thread};

use shapes::{SHAPES, Shape};

const SIZES: [usize; 2] = [30_000, 300_000];
const MOST_GROWTH: f64 = 13.0;
/// The median of this many rounds counts.
const ROUNDS: usize = 3;
const MOST_TURNS: usize = 100;

/// A module of `shape` with about `size` instructions.
fn module(shape: Shape, size: usize) -> String {
    const PARTS: usize = 1000;
    let sample = egisel_llvm_ir::read(shape(PARTS).as_bytes()).unwrap();
    let instructions: usize = sample.functions.iter().map(|function| function.insts.len()).sum();
    shape(size * PARTS / instructions)
}

/// One compilation's seconds of CPU time, those of them outside the kernel, and its megabytes.
///
/// What a fresh page costs a virtual machine depends on who had it last, which can flatter either
/// size. So the limit holds with the kernel's time and without it.
type Cost = [f64; 3];

/// Compiles a file, and prints what this process has cost.
fn compile(path: &str) -> Result<(), egisel::Error> {
    heap::keep_freed_pages();
    let options = egisel::Options { check_passes: false, ..egisel::Options::new("gfx900") };
    egisel::compile(&fs::read(path).unwrap(), &options)?.code_object()?;
    // SAFETY: the structure holds only numbers, and the call only fills it.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    };
    let [user, kernel] =
        [usage.ru_utime, usage.ru_stime].map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6);
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let kilobytes = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap();
    print!("{:?}", [user + kernel, user, kilobytes.parse::<f64>().unwrap() / 1024.0]);
    Ok(())
}

fn start(path: &Path) -> Child {
    let mut command = Command::new(env::current_exe().unwrap());
    command.arg("--compile").arg(path).env("RAYON_NUM_THREADS", "1");
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn finish(child: Child) -> Result<Cost, String> {
    let output = child.wait_with_output().unwrap();
    if !output.status.success() {
        return Err(format!("{}: {}", output.status, String::from_utf8_lossy(&output.stderr)));
    }
    Ok(serde_json::from_slice(&output.stdout).unwrap())
}

fn signal(child: &Child, number: libc::c_int) {
    // SAFETY: nothing has waited for the child, so the id is still its own.
    unsafe { libc::kill(child.id() as libc::pid_t, number) };
}

/// The mean cost of the small module, and the cost of the large one.
///
/// A shared machine's speed drifts within seconds. So the two take turns: the small module is
/// compiled whole, and then the large one's compilation goes on for as long as that took.
fn round([small, large]: [&Path; 2]) -> Result<[Cost; 2], String> {
    let mut long = start(large);
    let mut costs = Vec::new();
    while long.try_wait().unwrap().is_none() {
        signal(&long, libc::SIGSTOP);
        let turn = Instant::now();
        match finish(start(small)) {
            Ok(cost) if costs.len() < MOST_TURNS => costs.push(cost),
            other => {
                long.kill().and_then(|()| long.wait()).unwrap();
                return Err(other.err().unwrap_or(format!("over {MOST_TURNS} times the time")));
            }
        }
        signal(&long, libc::SIGCONT);
        thread::sleep(turn.elapsed());
    }
    let mean =
        array::from_fn(|i| costs.iter().map(|cost| cost[i]).sum::<f64>() / costs.len() as f64);
    Ok([mean, finish(long)?])
}

fn measure(shape: Shape) -> Result<Vec<[Cost; 2]>, String> {
    let files = SIZES.map(|size| {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, module(shape, size)).unwrap();
        file
    });
    (0..ROUNDS).map(|_| round(files.each_ref().map(|file| file.path()))).collect()
}

/// Prints each figure's median round, and says whether all are within the limit.
fn report(name: &str, mut rounds: Vec<[Cost; 2]>) -> bool {
    let mut holds = true;
    for (index, unit) in ["s", "s in user mode", "MiB"].into_iter().enumerate() {
        let growth = |[small, large]: &[Cost; 2]| large[index] / small[index];
        rounds.sort_by(|a, b| growth(a).total_cmp(&growth(b)));
        let [least, median, most] = [0, ROUNDS / 2, ROUNDS - 1].map(|i| growth(&rounds[i]));
        let [small, large] = rounds[ROUNDS / 2].map(|cost| cost[index]);
        println!(
            "{name:14} {median:4.1}x ({least:4.1} to {most:4.1})  {small:.2} to {large:.2} {unit}"
        );
        holds &= median <= MOST_GROWTH;
    }
    holds
}

fn main() -> ExitCode {
    let (flags, names): (Vec<_>, Vec<_>) = env::args().skip(1).partition(|it| it.starts_with('-'));
    let has = |flag| flags.iter().any(|given| given == flag);
    if has("--compile") {
        let result = compile(&names[0]).inspect_err(|error| eprint!("{error}"));
        return result.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    let mut status = ExitCode::SUCCESS;
    for (name, shape) in SHAPES {
        if !names.is_empty() && !names.iter().any(|wanted| wanted == name) {
            continue;
        }
        if has("--emit") {
            for size in SIZES {
                fs::write(format!("{name}-{size}.ll"), module(shape, size)).unwrap();
            }
            continue;
        }
        let rounds = measure(shape).inspect_err(|reason| println!("{name:14} {reason}"));
        if !rounds.is_ok_and(|rounds| report(name, rounds)) {
            status = ExitCode::FAILURE;
        }
    }
    status
}
