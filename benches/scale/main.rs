//! What it costs to go from 30,000 to 300,000 IR instructions, in each way that a module can grow.
//! Arguments pick shapes by name, and `--emit` writes the modules to the current folder instead.
//!
//! Each compilation has a process and one thread to itself, and the command's heap. Its CPU time and
//! peak memory come from Linux's `/proc`.

#[path = "../../src/heap.rs"]
mod heap;
mod shapes;

use std::path::Path;
use std::process::{Command, ExitCode};
use std::{env, fs};

use shapes::{SHAPES, Shape};

const SIZES: [usize; 2] = [30_000, 300_000];
const MOST_GROWTH: f64 = 13.0;
/// The least figure of this many rounds counts.
const ROUNDS: usize = 3;
const MOST_SECONDS: &str = "30";

/// A module of `shape` with about `size` instructions.
fn module(shape: Shape, size: usize) -> String {
    const PARTS: usize = 1000;
    let sample = egisel_ir::read(shape(PARTS).as_bytes()).unwrap();
    let instructions: usize = sample.functions.iter().map(|function| function.insts.len()).sum();
    shape(size * PARTS / instructions)
}

/// Compiles a file, and prints the seconds and megabytes that this process has taken.
fn compile(path: &str) -> Result<(), egisel::Error> {
    heap::keep_freed_pages();
    let options = egisel::Options { check_passes: false, ..egisel::Options::new("gfx900") };
    egisel::compile(&fs::read(path).unwrap(), &options)?.code_object()?;
    let number = |text: &str| text.split_whitespace().next().unwrap().parse::<f64>().unwrap();
    let threads = fs::read_dir("/proc/self/task").unwrap().map(|thread| thread.unwrap().path());
    let nanoseconds: f64 =
        threads.map(|it| number(&fs::read_to_string(it.join("schedstat")).unwrap())).sum();
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let kilobytes = number(status.split_once("VmHWM:").unwrap().1);
    print!("{} {}", nanoseconds / 1e9, kilobytes / 1024.0);
    Ok(())
}

/// The time and memory of one compilation, or why it failed.
fn run(path: &Path) -> Result<[f64; 2], String> {
    let mut command = Command::new("timeout");
    command.args(["--verbose", MOST_SECONDS]).arg(env::current_exe().unwrap());
    command.arg("--compile").arg(path).env("RAYON_NUM_THREADS", "1");
    let output = command.output().unwrap();
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).trim().to_owned());
    }
    let text = String::from_utf8(output.stdout).unwrap();
    Ok(<[&str; 2]>::from(text.split_once(' ').unwrap()).map(|figure| figure.parse().unwrap()))
}

/// The time and memory at each size.
///
/// On a shared machine a short run can fall in a quiet moment, and a long one cannot. So each round
/// compiles as many instructions at one size as at the other, and takes the mean of the short runs.
fn measure(shape: Shape) -> Result<[[f64; 2]; 2], String> {
    let files = SIZES.map(|size| {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, module(shape, size)).unwrap();
        file
    });
    let mut least = [[f64::INFINITY; 2]; 2];
    for _ in 0..ROUNDS {
        for ((file, size), least) in files.iter().zip(SIZES).zip(&mut least) {
            let runs: Vec<_> =
                (0..SIZES[1] / size).map(|_| run(file.path())).collect::<Result<_, _>>()?;
            for (index, least) in least.iter_mut().enumerate() {
                *least = least.min(runs.iter().map(|it| it[index] / runs.len() as f64).sum());
            }
        }
    }
    Ok(least)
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
        let [small, large] = match measure(shape) {
            Ok(figures) => figures,
            Err(reason) => {
                println!("{name:14} {reason}");
                status = ExitCode::FAILURE;
                continue;
            }
        };
        let [time, memory] = [0, 1].map(|i| large[i] / small[i]);
        println!(
            "{name:14} {:5.2} to {:5.2} s ({time:4.1}x)  {:3.0} to {:4.0} MiB ({memory:4.1}x)",
            small[0], large[0], small[1], large[1]
        );
        if time.max(memory) > MOST_GROWTH {
            status = ExitCode::FAILURE;
        }
    }
    status
}
