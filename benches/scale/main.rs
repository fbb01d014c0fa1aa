//! What ten times the input costs, in each way that a module can grow. Arguments pick shapes by
//! name, or are two IR files to compare. `--emit` writes the modules to the current folder instead.
//!
//! Valgrind counts the instructions, which the machine's load does not change. The memory is the
//! most that was allocated at once.

mod shapes;

use std::alloc::{GlobalAlloc, Layout, System};
use std::path::Path;
use std::process::{Command, ExitCode};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{env, fs};

use shapes::{SHAPES, Shape};

const SIZES: [usize; 2] = [30_000, 300_000];
const MOST_GROWTH: f64 = 12.0;
/// At the larger size these shapes need more stack than a work-item has, so they get a quarter of each.
const DEEP: [&str; 2] = ["loop-depth", "functions"];

struct Counting {
    now: AtomicUsize,
    peak: AtomicUsize,
}

#[global_allocator]
static HEAP: Counting = Counting { now: AtomicUsize::new(0), peak: AtomicUsize::new(0) };

// SAFETY: each call goes to the system's allocator as it is.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.peak.fetch_max(self.now.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        self.now.fetch_sub(layout.size(), Relaxed);
        unsafe { System.dealloc(block, layout) }
    }
}

/// A module of `shape` with about `size` instructions.
fn module(shape: Shape, size: usize) -> String {
    const PARTS: usize = 1000;
    let sample = egisel_llvm_ir::read(shape(PARTS).as_bytes()).unwrap();
    let instructions: usize = sample.functions.iter().map(|function| function.insts.len()).sum();
    shape(size * PARTS / instructions)
}

/// Compiles a file, and prints the peak of the heap.
fn compile(path: &str) -> Result<(), egisel::Error> {
    let options = egisel::Options { check_passes: false, ..egisel::Options::new("gfx900") };
    egisel::compile(&fs::read(path).unwrap(), &options)?.code_object()?;
    print!("{}", HEAP.peak.load(Relaxed));
    Ok(())
}

/// The host instructions and the bytes of one compilation, on one thread.
fn cost(path: &Path) -> Result<[f64; 2], String> {
    let mut command = Command::new("valgrind");
    command.args(["--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null"]);
    command.arg(env::current_exe().unwrap()).arg("--compile").arg(path);
    let output = command.env("RAYON_NUM_THREADS", "1").output();
    let output = output.map_err(|error| format!("cannot run valgrind: {error}"))?;
    let [peak, report] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    let count = report.split_once("refs:").and_then(|it| it.1.split_whitespace().next());
    let count = count.and_then(|it| it.replace(',', "").parse().ok());
    count.zip(peak.parse().ok()).map(Into::into).ok_or(report.into_owned())
}

/// Says whether both figures are within the limit.
fn compare(name: &str, files: [&Path; 2]) -> bool {
    let costs = cost(files[0]).and_then(|small| Ok([small, cost(files[1])?]));
    let Ok([small, large]) = costs.inspect_err(|why| println!("{name:14} {why}")) else {
        return false;
    };
    let growth = [0, 1].map(|index| large[index] / small[index]);
    let [instructions, bytes] = large.map(|it| it / 1e6);
    println!(
        "{name:14} {:4.1}x to {instructions:.0} M instructions, {:4.1}x to {bytes:.0} MB",
        growth[0], growth[1]
    );
    growth.iter().all(|&it| it <= MOST_GROWTH)
}

fn main() -> ExitCode {
    let (flags, names): (Vec<_>, Vec<_>) = env::args().skip(1).partition(|it| it.starts_with('-'));
    let has = |flag| flags.iter().any(|given| given == flag);
    let measure = |(name, shape): &(&str, Shape)| {
        let folder = tempfile::tempdir().unwrap();
        let place = if has("--emit") { Path::new(".") } else { folder.path() };
        let files = SIZES.map(|size| {
            let size = if DEEP.contains(name) { size / 4 } else { size };
            let file = place.join(format!("{name}-{size}.ll"));
            fs::write(&file, module(*shape, size)).unwrap();
            file
        });
        has("--emit") || compare(name, [&files[0], &files[1]])
    };
    let holds = match &names[..] {
        [file] if has("--compile") => compile(file).inspect_err(|error| eprint!("{error}")).is_ok(),
        [small, large] if small.ends_with(".ll") => {
            compare(large, [small.as_ref(), large.as_ref()])
        }
        _ => {
            let is_wanted =
                |it: &&(&str, Shape)| names.is_empty() || names.iter().any(|name| name == it.0);
            SHAPES.iter().filter(is_wanted).filter(|it| !measure(it)).count() == 0
        }
    };
    if holds { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
