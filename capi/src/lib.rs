//! The C interface. `include/egisel.h` documents it.

mod outcome;

use std::ffi::{CStr, c_char, c_int};

use egisel::{Error, Library, Options, Rules, Source};
pub use outcome::Outcome;
use outcome::Reply;

#[derive(Default)]
pub struct Compiler {
    options: Options,
    rule_files: Vec<Source>,
    trusts_rules: bool,
}

fn null(what: &str) -> Error {
    Error::Options(format!("`{what}` is null"))
}

/// # Safety
/// `pointer` is null, or a C string that outlives the result.
unsafe fn string<'a>(pointer: *const c_char, what: &str) -> Result<&'a str, Error> {
    if pointer.is_null() {
        return Err(null(what));
    }
    let text = unsafe { CStr::from_ptr(pointer) }.to_str();
    text.map_err(|_| Error::Options(format!("`{what}` is not UTF-8")))
}

/// # Safety
/// `pointer` is null, or leads to `size` bytes that outlive the result.
unsafe fn bytes<'a>(pointer: *const u8, size: usize) -> Result<&'a [u8], Error> {
    match size {
        0 => Ok(&[]),
        _ if pointer.is_null() => Err(null("ir")),
        _ => Ok(unsafe { std::slice::from_raw_parts(pointer, size) }),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn egisel_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

#[unsafe(no_mangle)]
pub extern "C" fn egisel_new() -> Box<Compiler> {
    outcome::silence_panics();
    Box::default()
}

/// # Safety
/// `option` and `value` are null or C strings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn egisel_set(
    compiler: Option<&mut Compiler>,
    option: *const c_char,
    value: *const c_char,
) -> Box<Outcome> {
    Outcome::of(|| {
        let Compiler { options, trusts_rules, .. } = compiler.ok_or_else(|| null("compiler"))?;
        let (option, value) = unsafe { (string(option, "option")?, string(value, "value")?) };
        match (option, value.parse::<u8>()) {
            ("mcpu", _) => options.processor = Some(value.to_owned()),
            ("mattr", _) => options.features = value.to_owned(),
            ("mtriple", _) => options.triple = Some(value.to_owned()),
            ("O", Ok(level @ 0..=3)) => options.level = level,
            ("code-object-version", Ok(it @ 4..=6)) => {
                options.code_object_version = Some(it.into())
            }
            ("search", Ok(it @ 0..=1)) => options.search = it == 1,
            ("trust-rules", Ok(it @ 0..=1)) => *trusts_rules = it == 1,
            ("O" | "code-object-version" | "search" | "trust-rules", _) => {
                return Err(Error::Options(format!("`{option}` cannot be `{value}`")).into());
            }
            _ => return Err(Error::Options(format!("there is no option `{option}`")).into()),
        }
        Ok(Reply::default())
    })
}

/// # Safety
/// `name` and `text` are null or C strings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn egisel_add_rules(
    compiler: Option<&mut Compiler>,
    name: *const c_char,
    text: *const c_char,
) -> Box<Outcome> {
    Outcome::of(|| {
        let compiler = compiler.ok_or_else(|| null("compiler"))?;
        let mut files = compiler.rule_files.clone();
        files.push(unsafe { Source::new(string(name, "name")?, string(text, "text")?) });
        let load = if compiler.trusts_rules { Rules::trusting_files } else { Rules::with_files };
        let rules = load(files.clone());
        compiler.options.rules =
            rules.map_err(|errors| Error::Input { offset: None, message: errors.to_string() })?;
        compiler.rule_files = files;
        Ok(Reply { message: compiler.options.rules.warnings().join("\n"), ..Reply::default() })
    })
}

/// # Safety
/// `ir` is null, or leads to `size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn egisel_add_library(
    compiler: Option<&mut Compiler>,
    ir: *const u8,
    size: usize,
) -> Box<Outcome> {
    Outcome::of(|| {
        let (compiler, ir) =
            (compiler.ok_or_else(|| null("compiler"))?, unsafe { bytes(ir, size)? });
        let library = Library::read(ir).map_err(|error| Reply::refusing(ir, error))?;
        compiler.options.libraries.push(library);
        Ok(Reply::default())
    })
}

/// # Safety
/// `ir` is null, or leads to `size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn egisel_compile(
    compiler: Option<&Compiler>,
    ir: *const u8,
    size: usize,
    output: c_int,
) -> Box<Outcome> {
    Outcome::of(|| {
        let (compiler, ir) =
            (compiler.ok_or_else(|| null("compiler"))?, unsafe { bytes(ir, size)? });
        let program =
            egisel::compile(ir, &compiler.options).map_err(|it| Reply::refusing(ir, it))?;
        let data = match output {
            0 => program.code_object()?,
            1 => program.object(),
            2 => program.listing().into_bytes(),
            _ => return Err(Error::Options(format!("there is no output {output}")).into()),
        };
        let statistics = serde_json::json!({ "functions": program.statistics() }).to_string();
        Ok(Reply { data, statistics, message: program.warnings().join("\n"), ..Reply::default() })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn egisel_free_result(result: Option<Box<Outcome>>) {
    drop(result);
}

#[unsafe(no_mangle)]
pub extern "C" fn egisel_free(compiler: Option<Box<Compiler>>) {
    drop(compiler);
}
