//! `egisel targets`: the processors, and the features of one.

use egisel_isa::{Property, Target};

use super::failure::Failure;

/// List the processors, or describe one
#[derive(clap::Args)]
pub struct TargetsArgs {
    /// A processor or a target id, such as gfx90a:xnack-
    processor: Option<String>,
}

fn features(target: &Target) -> Vec<&'static str> {
    let mut names: Vec<_> = target.features.iter().map(|feature| feature.name()).collect();
    names.sort_unstable();
    names
}

fn describe(target: &Target) -> String {
    let numbers =
        Property::ALL.iter().map(|&it| format!("  {} = {}\n", it.name(), target.property(it)));
    let names = features(target).into_iter().map(|name| format!("  {name}\n"));
    let (numbers, names): (String, String) = (numbers.collect(), names.collect());
    format!(
        "{}, ELF flags {:#x}\n\nFeatures:\n{names}\nProperties:\n{numbers}",
        target.id(),
        target.elf_flags()
    )
}

/// Processors that have the same features share an entry.
fn list() -> String {
    let all = Target::all();
    let is_common = |name: &&str| all.iter().all(|target| features(target).contains(name));
    let common: Vec<_> = features(&all[0]).into_iter().filter(is_common).collect();
    let mut text = format!("Every processor:\n  {}\n", common.join(" "));
    for (index, target) in all.iter().enumerate() {
        let is_alike = |other: &&Target| other.features == target.features;
        if !all[..index].iter().any(|other| is_alike(&other)) {
            let names: Vec<_> = all.iter().filter(is_alike).map(|other| other.name).collect();
            let own: Vec<_> =
                features(target).into_iter().filter(|name| !common.contains(name)).collect();
            text += &format!("{}:\n  {}\n", names.join(" "), own.join(" "));
        }
    }
    text + &format!(
        "Not supported yet:\n  {}\n",
        Target::unsupported().collect::<Vec<_>>().join(" ")
    )
}

pub fn run(args: TargetsArgs) -> Result<(), Failure> {
    let text = match args.processor.as_deref().map(Target::by_name) {
        Some(target) => describe(&target.map_err(Failure::usage)?),
        None => list(),
    };
    super::output::print(&text)
}
