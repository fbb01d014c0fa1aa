//! `egisel cc`, with clang, lld, ccache and CMake as they are.

use std::fs;
use std::process::Output;

use crate::support::{Folder, path, text};

const HIP: &str = "clang++-22 -nogpuinc -nogpulib -O3 --offload-arch=gfx942 --offload-arch=gfx1201";
const LAUNCH: &str = r#"[{"kernel": "scale", "grid": [4], "workgroup": [4],
  "args": [{"buffer": "f32", "data": [1, 2, 3, 4], "expect": [8, 6, 4, 2]}]}]"#;

fn folder() -> Folder {
    let folder = Folder::new();
    for entry in fs::read_dir(path("tests/cases/hip")).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), folder.join("").join(entry.file_name())).unwrap();
    }
    folder.write("scale.json", LAUNCH);
    folder
}

fn output(folder: &Folder, command: &str) -> Output {
    let words: Vec<_> = command.split(' ').collect();
    let mut command = folder.command(words[0]);
    command.args(&words[1..]).env("CCACHE_DIR", folder.join("ccache")).output().unwrap()
}

fn is_llvms(code: &[u8]) -> bool {
    use object::{Object, ObjectSymbol};
    let file = object::File::parse(code).unwrap();
    file.symbols().any(|symbol| symbol.name().unwrap().ends_with(".num_vgpr"))
}

/// Runs each code object that is bundled in the file, and says of each whether LLVM made it.
#[track_caller]
fn run_bundled(folder: &Folder, name: &str) -> Vec<bool> {
    const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
    let bytes = folder.read(name);
    let bundle = &bytes[bytes.windows(MAGIC.len()).position(|it| it == MAGIC).unwrap()..];
    let number = |at: usize| u64::from_le_bytes(*bundle[at..].first_chunk().unwrap()) as usize;
    let (mut at, mut makers) = (MAGIC.len() + 8, Vec::new());
    for _ in 0..number(MAGIC.len()) {
        let code = &bundle[number(at)..][..number(at + 8)];
        at += 24 + number(at + 16);
        if !code.is_empty() {
            folder.write("taken.hsaco", code).run("egisel run taken.hsaco scale.json");
            makers.push(is_llvms(code));
        }
    }
    makers
}

#[test]
fn each_processor_is_compiled_with_either_driver() {
    let folder = folder();
    for driver in ["--no-offload-new-driver", "--offload-new-driver"] {
        folder.run(&format!("{HIP} {driver} -c scale.hip"));
        assert_eq!(run_bundled(&folder, "scale.o"), [true; 2]);
        folder.run(&format!("egisel cc --strict {HIP} {driver} -c scale.hip"));
        assert_eq!(run_bundled(&folder, "scale.o"), [false; 2]);
    }
}

#[test]
fn relocatable_device_code_is_compiled_when_it_is_linked() {
    let folder = folder();
    folder.run("clang++-22 -c host.cpp");
    for driver in ["--no-offload-new-driver", "--offload-new-driver"] {
        let command = format!("egisel cc --strict {HIP} {driver} -fgpu-rdc");
        folder.run(&format!("{command} -DAPART -c scale.hip twice.hip"));
        let command = command.replace(" -nogpuinc -nogpulib", "");
        folder.run(&format!("{command} --hip-link -no-hip-rt scale.o twice.o host.o -o program"));
        assert_eq!(run_bundled(&folder, "program"), [false; 2]);
    }
}

#[test]
fn a_refusal_is_one_warning_unless_strict() {
    let folder = folder();
    for flags in ["-c", "-fgpu-rdc -no-hip-rt -shared -fPIC"] {
        let arguments = format!("{HIP} {flags} -DUNSUPPORTED scale.hip -o out");
        let built = output(&folder, &format!("egisel cc {arguments}"));
        let errors = text(&built.stderr);
        assert!(built.status.success() && errors.contains(".macro"), "{errors}");
        assert_eq!(errors.matches("warning").count(), 1, "{errors}");
        assert_eq!(run_bundled(&folder, "out"), [true; 2]);

        fs::remove_file(folder.join("out")).unwrap();
        let refused = output(&folder, &format!("egisel cc --strict {arguments}"));
        assert!(!refused.status.success() && text(&refused.stderr).contains(".macro"));
        assert!(!folder.join("out").exists());
    }
}

#[test]
fn arguments_stay_arguments_and_dependencies_are_clangs() {
    let (folder, name) = (folder(), "a \"b\" $(touch c) `d`;\\'é.hip");
    fs::copy(folder.join("scale.hip"), folder.join(name)).unwrap();
    folder.write("flags", "-MD -MF 'the deps' '-DTEXT=\"a b\"'");
    let command = HIP.split(' ').chain(["@flags", "-c", name, "-o", "- o.o"]);
    let command: Vec<_> = ["cc", "--strict"].into_iter().chain(command).collect();
    assert!(folder.output(command[2], &command[3..]).status.success());
    let dependencies = folder.read("the deps");
    fs::remove_file(folder.join("the deps")).unwrap();

    let built = folder.output("egisel", &command);
    assert!(built.status.success(), "{}", text(&built.stderr));
    assert_eq!(folder.read("the deps"), dependencies);
    assert_eq!(run_bundled(&folder, "- o.o"), [false; 2]);
    assert!(!folder.join("c").exists());
}

#[test]
fn opencl_is_compiled_to_an_object_or_a_listing() {
    let folder = folder();
    folder.write("k.cl", crate::support::read("examples/matmul.cl"));
    folder.write("k.json", crate::support::read("examples/matmul.json"));
    let clang = "egisel cc --strict clang-22 -target amdgcn-amd-amdhsa -mcpu=gfx900 -nogpulib -O3";
    folder.run(&format!("{clang} k.cl -o k.hsaco"));
    assert!(!is_llvms(&folder.read("k.hsaco")));
    folder.run("egisel run k.hsaco k.json");
    let listing = folder.run(&format!("{clang} -S k.cl -o -"));
    assert!(listing.contains("s_endpgm") && !listing.contains(".num_vgpr"));
}

#[test]
fn other_commands_and_errors_pass_through() {
    let folder = folder();
    folder.write("bad.c", "int x = y;").write("bad.hip", "__attribute__((device)) int x = y;");
    let bad_hip = format!("{HIP} -c bad.hip");
    for command in ["clang-22 --version", "clang-22 -c bad.c", "clang++-22 -E host.cpp", "ls none"]
    {
        assert_eq!(output(&folder, &format!("egisel cc {command}")), output(&folder, command));
    }
    let (ours, theirs) =
        (output(&folder, &format!("egisel cc {bad_hip}")), output(&folder, &bad_hip));
    assert_eq!((ours.status, text(&ours.stderr)), (theirs.status, text(&theirs.stderr)));
    assert_eq!(output(&folder, "egisel cc no-such-compiler").status.code(), Some(127));
}

#[test]
fn ccache_never_serves_the_other_back_ends_object() {
    let (folder, egisel) = (folder(), env!("CARGO_BIN_EXE_egisel"));
    let hits = || {
        let statistics = text(&output(&folder, "ccache --print-stats").stdout);
        let counts = statistics.lines().filter_map(|line| line.split_once("_cache_hit\t"));
        counts.map(|(_, count)| count.parse::<u32>().unwrap()).sum::<u32>()
    };
    let build = |launcher: &str| {
        let built = output(&folder, &format!("{launcher} {HIP} -x hip -c scale.hip -o scale.o"));
        assert!(built.status.success(), "{}", text(&built.stderr));
        run_bundled(&folder, "scale.o")
    };
    for wanted in [0, 2] {
        assert_eq!(build("ccache"), [true; 2]);
        assert_eq!(build("egisel cc ccache"), [false; 2]);
        assert_eq!(hits(), wanted);
    }
    folder.write("mine.rules", "(equal undo-sub (add (sub ?x 7) 7) ?x)");
    build("egisel cc --trust-rules --rules mine.rules ccache");
    assert_eq!(hits(), 2);
    assert_eq!(build(&format!("ccache {egisel} cc")), [false; 2]);
}

#[test]
fn a_cmake_project_builds_with_and_without_relocatable_device_code() {
    let folder = folder();
    // CMake asks ROCm for no more than this file.
    fs::create_dir_all(folder.join("rocm/lib/cmake/hip-lang")).unwrap();
    folder.write("rocm/lib/cmake/hip-lang/hip-lang-config.cmake", "");
    let settings = [
        format!("-DCMAKE_HIP_COMPILER_LAUNCHER={};cc;--strict", env!("CARGO_BIN_EXE_egisel")),
        format!("-DCMAKE_HIP_COMPILER_ROCM_ROOT={}", folder.join("rocm").display()),
        "-DCMAKE_HIP_COMPILER=clang++-22".into(),
        "-DCMAKE_HIP_COMPILER_WORKS=ON".into(),
        "-DCMAKE_HIP_ARCHITECTURES=gfx942;gfx1201".into(),
        "-DCMAKE_HIP_FLAGS=-O3 -nogpuinc -nogpulib -no-hip-rt".into(),
    ];
    for rdc in ["OFF", "ON"] {
        let mut cmake = folder.command("cmake");
        let made =
            cmake.args(&settings).args(["-B", "build", &format!("-DRDC={rdc}")]).output().unwrap();
        assert!(made.status.success(), "{}{}", text(&made.stdout), text(&made.stderr));
        let built = output(&folder, "cmake --build build");
        assert!(built.status.success(), "{}", text(&built.stderr));
        assert_eq!(run_bundled(&folder, "build/scale"), [false; 2]);
    }
}
