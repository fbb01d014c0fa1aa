//! How far extraction is from the optimum, which `cbc` (Debian's `coinor-cbc`) finds.
//!
//! `cargo bench --bench optimum -- FOLDER PROCESSOR` solves each small function of a folder of IR.

use std::error::Error;
use std::process::Command;
use std::{env, fs};

use egisel::Options;
use egisel_egraph_isel::explain::Subject;

const MOST_TILES: usize = 4000;
const SECONDS: &str = "5";

/// The least cost, if it is proved in time.
fn solve(program: &str) -> Result<Option<f64>, Box<dyn Error>> {
    let file = tempfile::Builder::new().suffix(".lp").tempfile()?;
    fs::write(&file, program)?;
    let output = Command::new("cbc").arg(file.path()).args(["sec", SECONDS, "solve"]).output()?;
    let report = String::from_utf8(output.stdout)?;
    let value = report.lines().find_map(|line| line.strip_prefix("Objective value:"));
    Ok(value
        .filter(|_| report.contains("Optimal solution found"))
        .map(|it| it.trim().parse())
        .transpose()?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).filter(|it| it != "--bench").collect();
    let [folder, processor] = &arguments[..] else {
        println!("usage: cargo bench --bench optimum -- FOLDER PROCESSOR");
        return Ok(());
    };
    let mut files =
        fs::read_dir(folder)?.map(|it| Ok(it?.path())).collect::<std::io::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|it| it == "ll"));
    files.sort();
    let (options, mut ratios, mut unsolved) = (Options::new(processor), Vec::new(), 0);
    for file in files {
        let module = egisel_llvm_ir::read(&fs::read(&file)?).map_err(egisel::Error::from)?;
        let target = &options.target(&module, &mut Vec::new())?;
        let lowering = options.lowering(&module, target)?;
        for &id in lowering.functions() {
            let function = &lowering.lower(id, Default::default()).map_err(egisel::Error::from)?;
            let selection = &egisel_egraph_isel::Options::at(options.level);
            let subject = Subject {
                function,
                rules: options.rules.set(),
                target,
                options: selection,
                name_at: &|_| None,
            };
            let problem = subject.problem().map_err(egisel::Error::from)?;
            if problem.tiles > MOST_TILES {
                continue;
            }
            match solve(&problem.program)? {
                Some(least) => {
                    ratios.push(problem.extracted / least);
                    println!("{:.3} {}", problem.extracted / least, file.display());
                }
                None => unsolved += 1,
            }
        }
    }
    let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    let optimal = ratios.iter().filter(|&&ratio| ratio < 1.001).count();
    let worst = ratios.iter().copied().fold(1.0, f64::max);
    println!(
        "{} solved, {unsolved} not: {mean:.3} times the optimum, {worst:.3} at worst, {optimal} within 0.1%",
        ratios.len()
    );
    Ok(())
}
