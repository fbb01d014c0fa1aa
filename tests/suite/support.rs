//! What the tests share.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use egisel::{Options, Program};
use tempfile::TempDir;

/// A path from the project's root.
pub fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

pub fn read(relative: &str) -> String {
    fs::read_to_string(path(relative)).unwrap()
}

/// The IR files of a folder, in the order of their names.
pub fn sources(folder: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(path(folder)).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> =
        entries.filter(|file| file.extension().is_some_and(|it| it == "ll")).collect();
    files.sort();
    assert!(!files.is_empty(), "{folder} holds no IR");
    files
}

pub fn compile_with(ir: &str, options: &Options) -> Program {
    egisel::compile(ir.as_bytes(), options).unwrap_or_else(|error| panic!("{error:?}"))
}

pub fn compile(ir: &str) -> Program {
    compile_with(ir, &Options::new("gfx900"))
}

/// One processor of each kind, with each size of wave.
pub const FAMILIES: [&str; 13] = [
    "gfx900",
    "gfx803",
    "gfx908",
    "gfx90a:xnack+",
    "gfx942",
    "gfx1010",
    "gfx1030",
    "gfx1030:wavefrontsize64+",
    "gfx950",
    "gfx1100",
    "gfx1151:wavefrontsize64+",
    "gfx1201",
    "gfx1200:wavefrontsize64+",
];

/// A target id as LLVM's tools take it.
pub fn llc_flags(id: &str) -> String {
    let (name, settings) = id.split_once(':').unwrap_or((id, ""));
    let flag = |setting: &str| {
        let (feature, sign) = setting.split_at(setting.len() - 1);
        format!(" -mattr={sign}{feature}")
    };
    format!("-mcpu={name}{}", settings.split_terminator(':').map(flag).collect::<String>())
}

/// `ir` with the size of wave left to the processor.
pub fn for_any_wave(ir: &str) -> String {
    ir.replace(",+wavefrontsize64", "")
}

/// `ir` with its interpolations written as `processor` takes them.
pub fn with_attributes_for(processor: &str, ir: &str) -> String {
    if !processor.starts_with("gfx11") && !processor.starts_with("gfx12") {
        return ir.to_owned();
    }
    let rewrite = |line: &str| {
        let (result, call) = line.split_once(" = call float @llvm.amdgcn.interp.")?;
        let (step, arguments) = call.split_once('(')?;
        let (weights, place) = arguments.split_once(", i32 ")?;
        let loaded = format!("{}.p", result.trim());
        let (step, rest) = match weights.split_once(", ") {
            Some((partial, j)) if step == "p2" => ("p2", format!("{j}, {partial}")),
            _ => ("p10", format!("{weights}, float {loaded}")),
        };
        Some(format!(
            "{loaded} = call float @llvm.amdgcn.lds.param.load(i32 {place}
             {result} = call float @llvm.amdgcn.interp.inreg.{step}(float {loaded}, {rest})"
        ))
    };
    ir.lines().map(|line| rewrite(line).unwrap_or_else(|| line.to_owned()) + "\n").collect()
}

/// Runs launches on the code for each of [`FAMILIES`].
#[track_caller]
pub fn launch_everywhere(ir: &str, level: u8, launches: &str) {
    for processor in FAMILIES {
        println!("for {processor} at -O{level}");
        let options = Options { level, check_passes: true, ..Options::new(processor) };
        Folder::new().launch(&compile_with(&for_any_wave(ir), &options), launches);
    }
}

/// `ir` with the definition of `name` and no other, so that a test depends on that one alone.
pub fn only(ir: &str, name: &str) -> String {
    let mut skipping = false;
    let kept = ir.lines().filter(|line| {
        skipping |= line.starts_with("define ") && !line.contains(&format!("@{name}("));
        let keep = !skipping;
        skipping &= *line != "}";
        keep
    });
    kept.map(|line| format!("{line}\n")).collect()
}

/// One function's instructions and labels.
#[derive(Debug)]
pub struct Code(pub Vec<String>);

impl Code {
    pub fn of(program: &Program, name: &str) -> Code {
        let listing = program.listing();
        let lines = listing.lines().skip_while(|line| *line != format!("{name}:")).skip(1);
        let code: Vec<_> = lines
            .map(str::trim)
            .take_while(|line| !line.starts_with(".size"))
            .map(String::from)
            .collect();
        assert!(!code.is_empty(), "no function {name} in\n{listing}");
        Code(code)
    }

    pub fn count(&self, text: &str) -> usize {
        self.0.iter().filter(|line| line.contains(text)).count()
    }

    /// Asserts that these texts are on lines in this order. Neighbours may share a line.
    #[track_caller]
    pub fn assert_order(&self, texts: &[&str]) {
        let mut rest = &self.0[..];
        for text in texts {
            let found = rest.iter().position(|line| line.contains(text));
            rest = &rest[found
                .unwrap_or_else(|| panic!("no `{text}` where {texts:?} has it: {self:#?}"))..];
        }
    }
}

/// A folder that lasts as long as one test, and in which commands run.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Folder {
        Folder(TempDir::new().unwrap())
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> &Folder {
        fs::write(self.join(name), bytes).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.join(name)).unwrap()
    }

    pub fn command(&self, program: &str) -> Command {
        let program = if program == "egisel" { env!("CARGO_BIN_EXE_egisel") } else { program };
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env("EGISEL_CACHE", self.join(".cache"));
        command
    }

    pub fn output(&self, program: &str, arguments: &[impl AsRef<OsStr>]) -> Output {
        let output = self.command(program).args(arguments).output();
        output.unwrap_or_else(|error| {
            panic!("{program}: {error}; try `apt-get install llvm-22 clang-22 lld-22`")
        })
    }

    /// Runs a command whose words are split at spaces. It must succeed, and print no warning.
    #[track_caller]
    pub fn run(&self, command: &str) -> String {
        let words: Vec<&str> = command.split(' ').collect();
        let output = self.output(words[0], &words[1..]);
        let (out, errors) = (text(&output.stdout), text(&output.stderr));
        assert!(
            output.status.success() && !errors.contains("warning"),
            "{command}:\n{out}{errors}"
        );
        out
    }

    /// What `egisel run --json` reports for these arguments, without the cycles, which depend on the compiler.
    #[track_caller]
    pub fn results(&self, arguments: &str) -> serde_json::Value {
        let report = self.run(&format!("egisel run --json {arguments}"));
        let mut launches: serde_json::Value = serde_json::from_str(&report).unwrap();
        for launch in launches.as_array_mut().unwrap() {
            launch.as_object_mut().unwrap().remove("cycles");
        }
        launches
    }

    /// Runs launches on a program in the emulator. They must give what they expect.
    #[track_caller]
    pub fn launch(&self, program: &Program, launches: &str) {
        self.write("k.hsaco", program.code_object().unwrap()).write("k.json", launches);
        self.run("egisel run k.hsaco k.json");
    }
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// A program for gfx900 from the fuzzer.
pub fn generated(seed: u64) -> egisel_difftest::fuzz::Case {
    let target = &egisel_isa::Target::all()[0];
    egisel_difftest::fuzz::Case::generate(seed, target, egisel::Rules::built_in().set())
}

/// The language and the contents of each fenced block.
pub fn blocks(page: &str) -> Vec<(String, String)> {
    let page = read(page).replace("\r\n", "\n");
    let fenced = page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    fenced.map(|(language, body)| (language.to_owned(), body.to_owned())).collect()
}
