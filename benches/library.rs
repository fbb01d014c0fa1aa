//! What a JIT sees: the time of each of 10,000 small compiles in one process, and the memory that
//! they leave behind, from Linux's `/proc`. No two kernels have the same name or constants.

use std::fs;
use std::process::ExitCode;
use std::time::{Duration, Instant};

const COMPILES: usize = 10_000;
/// The heap has its working size after this many.
const WARM: usize = 500;
const INSTRUCTIONS: usize = 200;
const MOST_TIME: Duration = Duration::from_millis(3);
/// A leak of 28 bytes a compile would be over this.
const MOST_GROWTH_KIB: i64 = 256;

/// Rounds of a hash with table look-ups.
fn kernel(serial: usize) -> String {
    let rounds = (INSTRUCTIONS - 3).div_ceil(6);
    let round = |n: usize| {
        format!(
            "%low{n} = and i32 %a{n}, 255
             %place{n} = getelementptr inbounds i32, ptr addrspace(1) %table, i32 %low{n}
             %entry{n} = load i32, ptr addrspace(1) %place{n}
             %sum{n} = add i32 %entry{n}, {}
             %turned{n} = call i32 @llvm.fshl.i32(i32 %sum{n}, i32 %sum{n}, i32 {})
             %a{} = xor i32 %turned{n}, %a{n}\n",
            serial * rounds + n,
            n % 31 + 1,
            n + 1
        )
    };
    format!(
        "define amdgpu_kernel void @hash{serial}(ptr addrspace(1) %table) {{
           %a0 = call i32 @llvm.amdgcn.workitem.id.x()
           {}
           store i32 %a{rounds}, ptr addrspace(1) %table
           ret void
         }}",
        (0..rounds).map(round).collect::<String>()
    )
}

fn resident_kib() -> i64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    status.split_once("RssAnon:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
}

fn main() -> Result<ExitCode, egisel::Error> {
    let options = egisel::Options { check_passes: false, ..egisel::Options::new("gfx900") };
    let mut times = vec![Duration::MAX; COMPILES];
    let mut warm = 0;
    for (serial, time) in times.iter_mut().enumerate() {
        let source = kernel(serial);
        let start = Instant::now();
        egisel::compile(source.as_bytes(), &options)?.code_object()?;
        *time = start.elapsed();
        if serial == WARM {
            warm = resident_kib();
        }
    }
    let (first, end) = (times[0], resident_kib());
    times.sort_unstable();
    let median = times[COMPILES / 2];
    println!(
        "first {first:.2?}, median {median:.2?}, 99% within {:.2?}",
        times[COMPILES / 100 * 99]
    );
    println!("{warm} KiB after {WARM} compiles, {end} KiB after {COMPILES}");
    let passes = median < MOST_TIME && end - warm <= MOST_GROWTH_KIB;
    Ok(if passes { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
