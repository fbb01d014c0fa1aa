//! `egisel pass`: one pass by itself, as the file tests run it.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use clap::builder::PossibleValuesParser;
use egisel::Options;
use egisel_emitter::{Code, Context, POST_PASSES, Platform};
use egisel_isa::Target;
use egisel_mir::info::{Binding, Linkage, Symbol, SymbolKind, Visibility};
use egisel_mir::text::{Dump, TextError};
use egisel_mir::{Function, Op};

use super::failure::Failure;
use super::files::Input;
use super::flags::CompileFlags;
use super::output;

const EXAMPLES: &str = "Examples:
  egisel pass select kernel.ll --mcpu gfx900 > kernel.mir
  egisel pass regalloc kernel.mir --mcpu gfx900
  egisel pass waits loop.s --mcpu gfx1030";

/// Print what one pass makes of LLVM IR, machine IR or assembly
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct PassArgs {
    #[arg(value_parser = PossibleValuesParser::new(egisel::passes()))]
    pass: String,
    /// One function of machine IR (.mir) or of assembly (.s), or else LLVM IR
    input: PathBuf,
    #[command(flatten)]
    flags: CompileFlags,
}

pub fn run(args: PassArgs) -> Result<(), Failure> {
    let (input, options) = (Input::read(&args.input)?, args.flags.options()?);
    let text = match args.input.extension().and_then(|extension| extension.to_str()) {
        Some("mir") => on_machine_ir(&args.pass, &input, &target(&options)?)?,
        Some("s") => on_assembly(&args.pass, &input, &target(&options)?)?,
        _ => on_llvm_ir(args.pass, &input, options)?,
    };
    output::write(Path::new("-"), text)
}

fn target(options: &Options) -> Result<Target, Failure> {
    let name = options
        .processor
        .as_deref()
        .ok_or_else(|| Failure::usage("give a processor, as in `--mcpu gfx900`"))?;
    let mut target = Target::by_name(name).map_err(Failure::usage)?;
    target.apply_attributes(&options.features).map_err(Failure::usage)?;
    Ok(target)
}

fn parse<T>(input: &Input, parser: impl Fn(&str) -> Result<T, TextError>) -> Result<T, Failure> {
    parser(input.text()?).map_err(|error| input.error_at(error.offset, error.message))
}

/// Runs the passes up to this one, on each function.
fn on_llvm_ir(wanted: String, input: &Input, options: Options) -> Result<String, Failure> {
    let results = Arc::new(Mutex::new(Vec::new()));
    let seen = results.clone();
    let observer: egisel::Observer = Arc::new(move |pass, name, text| {
        if let (true, Ok(mut seen)) = (pass == wanted, seen.lock()) {
            // A function may be tried again, and then the last try counts.
            seen.pop_if(|(last, _)| last == name);
            seen.push((name.to_owned(), text()));
        }
    });
    input.compile(&Options { observer: Some(observer), check_passes: true, ..options })?;
    let results = results.lock().expect("the compile did not panic");
    Ok(results.iter().map(|(name, text)| format!("; {name:?}\n{text}")).collect())
}

/// Runs the scheduler alone, or the passes after it up to this one.
fn on_machine_ir(wanted: &str, input: &Input, target: &Target) -> Result<String, Failure> {
    let mut function = parse(input, Function::parse)?;
    function
        .validate(target)
        .map_err(|problem| Failure::refused(format!("{}: {problem}", input.name)))?;
    if wanted == "schedule" {
        egisel_emitter::schedule(&mut function, target);
        return Ok(function.text());
    }
    let result = RefCell::new(None);
    let listener = |pass: &str, text: &dyn Fn() -> String| {
        if pass == wanted {
            result.replace(Some(text()));
        }
    };
    let (dump, linkage) = (Dump(Some(&listener)), external_symbols(&function));
    let context = Context { target, platform: &Platform::default(), linkage: &linkage };
    egisel_emitter::allocate(function, target, 3, true, dump)
        .inspect(|code| dump.after("allocate", || code.listing(target)))
        .and_then(|code| egisel_emitter::finish(code, &context, dump))
        .map_err(|error| input.failure(egisel::Error::from_emitter(error, &input.name, 0)))?;
    result.take().ok_or_else(|| Failure::usage(format!("`{wanted}` does not work on machine IR")))
}

/// Machine IR only numbers its symbols, so each is taken to be in another object of the program.
fn external_symbols(function: &Function) -> Linkage {
    let instructions = function.blocks.iter().flat_map(|block| &block.instructions);
    let numbers = instructions.filter_map(|instruction| match instruction.op {
        Op::SymbolAddress(symbol) | Op::Call(egisel_mir::Call { callee: Some(symbol), .. }) => {
            Some(symbol.0 as usize)
        }
        _ => None,
    });
    let (binding, visibility, kind) = (Binding::Global, Visibility::Hidden, SymbolKind::External);
    let symbol = Symbol { name: String::new(), binding, visibility, section: None, kind };
    Linkage {
        symbols: vec![symbol; numbers.max().map_or(0, |last| last + 1)],
        ..Linkage::default()
    }
}

/// Runs this pass alone.
fn on_assembly(wanted: &str, input: &Input, target: &Target) -> Result<String, Failure> {
    let (_, pass) = POST_PASSES.into_iter().find(|(name, _)| *name == wanted).ok_or_else(|| {
        let names = POST_PASSES.map(|(name, _)| name).join(", ");
        Failure::usage(format!("`{wanted}` does not work on assembly; these do: {names}"))
    })?;
    let mut code = parse(input, |text| Code::parse(text, target))?;
    pass(
        &mut code,
        &Context { target, platform: &Platform::default(), linkage: &Linkage::default() },
    );
    Ok(code.listing(target))
}
