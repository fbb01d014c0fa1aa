//! The spellings of llc's command line that build scripts use.

use std::ffi::OsString;

use clap::builder::PossibleValuesParser;
use egisel::Figures;

use super::failure::note;

/// Flags that only llc has. All but the remarks are accepted because they change nothing here.
#[derive(clap::Args)]
#[command(next_help_heading = "For scripts written for llc")]
pub struct LlcFlags {
    /// With kernel-resource-usage, print each function's registers and occupancy
    #[arg(long, value_name = "NAME", value_parser = ["kernel-resource-usage"])]
    pass_remarks_analysis: Option<String>,
    /// Accepted and ignored
    #[arg(long, value_name = "ARCH", value_parser = ["amdgcn"])]
    march: Option<String>,
    /// Accepted and ignored: the triple decides how addresses are made
    #[arg(long, value_name = "MODEL")]
    #[arg(value_parser = PossibleValuesParser::new(["pic", "static", "dynamic-no-pic"]))]
    relocation_model: Option<String>,
    #[arg(long, hide = true, num_args = 0..=1, require_equals = true, action = clap::ArgAction::Append)]
    #[arg(aliases = ["disable-verify", "preserve-as-comments", "addrsig", "frame-pointer", "code-model",  "enable-misched", "enable-post-misched", "disable-lsr", "sink-insts-to-avoid-spills", "amdgpu-sched-strategy", "amdgpu-use-amdgpu-trackers", "amdgpu-mfma-vgpr-form"])]
    #[arg(aliases = ["enable-unsafe-fp-math", "enable-no-nans-fp-math", "enable-no-infs-fp-math", "enable-no-signed-zeros-fp-math", "enable-no-trapping-fp-math"])]
    asm_verbose: Vec<String>,
}

impl LlcFlags {
    pub fn remark(&self, file: &str, functions: &[Figures]) {
        for function in functions.iter().filter(|_| self.pass_remarks_analysis.is_some()) {
            let rows = [
                ("TotalSGPRs", function.sgprs),
                ("VGPRs", function.vgprs),
                ("ScratchSize [bytes/lane]", function.scratch),
                ("Occupancy [waves/SIMD]", function.waves),
                ("LDS Size [bytes/block]", function.lds),
            ];
            let rows = rows.map(|(label, value)| format!("\nremark: {file}:     {label}: {value}"));
            note(&format!("remark: {file}: Function Name: {}{}", function.name, rows.concat()));
        }
    }
}

/// llc writes long flags with one dash. This gives them their second, so that each is either
/// understood or refused by its whole name, and never read as a run of short flags.
pub fn respell(arguments: impl Iterator<Item = OsString>) -> impl Iterator<Item = OsString> {
    let mut takes_value = false;
    let mut flags_ended = false;
    arguments.map(move |argument| {
        let text = argument.to_str().unwrap_or_default();
        let is_value = std::mem::replace(&mut takes_value, matches!(text, "-mattr" | "--mattr"));
        flags_ended |= text == "--";
        let name =
            text.strip_prefix('-').and_then(|flag| flag.split('=').next()).unwrap_or_default();
        let is_long = name.len() > 2
            && name.starts_with(|c: char| c.is_ascii_lowercase())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        if is_long && !is_value && !flags_ended { format!("-{text}").into() } else { argument }
    })
}
