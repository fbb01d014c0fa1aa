//! Bitcode, device libraries, completions and the examples of embedding.
//! Older IR comes from `apt-get install clang-15 clang-19`.

use crate::support::{Folder, read, sources, text};

#[test]
fn bitcode_gives_the_same_object_as_its_text() {
    let folder = Folder::new();
    for source in
        ["examples", "tests/cases/inputs", "tests/filetests/select/idioms"].map(sources).concat()
    {
        folder.write("k.ll", std::fs::read(&source).unwrap()).run("llvm-as-22 k.ll");
        folder.run("egisel compile --mcpu gfx900 k.ll -o text.o");
        folder.run("egisel compile --mcpu gfx900 k.bc -o bitcode.o");
        assert!(folder.read("text.o") == folder.read("bitcode.o"), "{source:?}");
    }
}

#[test]
fn ir_from_older_versions_runs_right() {
    let folder = Folder::new();
    folder.write("k.cl", read("examples/matmul.cl")).write("k.json", read("examples/matmul.json"));
    for clang in ["clang-15", "clang-15 -Xclang -no-opaque-pointers", "clang-19"] {
        for form in ["-O2 -c", "-O2 -S", "-O0 -g -c"] {
            let target = "-target amdgcn-amd-amdhsa -mcpu=gfx900 -nogpulib -mcode-object-version=5";
            folder.run(&format!("{clang} {target} {form} -emit-llvm k.cl -o k.ir"));
            folder.run("egisel compile k.ir -o k.hsaco");
            folder.run("egisel run k.hsaco k.json");
        }
    }
}

#[test]
fn an_error_in_bitcode_quotes_the_instruction() {
    let folder = Folder::new();
    folder
        .write("k.ll", "define x86_fp80 @f(x86_fp80 %x) { ret x86_fp80 %x }")
        .run("llvm-as-22 k.ll");
    let output = folder.output("egisel", &["compile", "--mcpu", "gfx900", "k.bc"]);
    assert_eq!(output.status.code(), Some(1));
    assert!(text(&output.stderr).contains("define x86_fp80 @f(x86_fp80 %x)"), "{output:?}");
}

const CALLER: &str = "declare i32 @look_up(i32)
define internal i32 @helper(i32 %x) { ret i32 1000 }
define i32 @hook(i32 %x) { %y = mul i32 %x, 2  ret i32 %y }
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %i) {
  %found = call i32 @look_up(i32 %i)
  %own = call i32 @helper(i32 %i)
  %sum = add i32 %found, %own
  store i32 %sum, ptr addrspace(1) %out
  ret void
}";

const LIBRARY: &str = "@bias = external addrspace(4) constant i32
@table = internal addrspace(4) constant [2 x { i8, i32 }] [{ i8, i32 } { i8 1, i32 10 }, { i8, i32 } { i8 2, i32 20 }]
declare i32 @missing()
define i32 @unneeded() { %x = call i32 @missing()  ret i32 %x }
define weak i32 @hook(i32 %x) { ret i32 0 }
define internal i32 @helper(i32 %i) noinline {
  %at = getelementptr { i8, i32 }, ptr addrspace(4) @table, i32 %i, i32 1
  %entry = load i32, ptr addrspace(4) %at
  ret i32 %entry
}
define linkonce_odr protected i32 @look_up(i32 %i) {
  %entry = call i32 @helper(i32 %i)
  %doubled = call i32 @hook(i32 %entry)
  %bias = load i32, ptr addrspace(4) @bias
  %sum = call i32 @llvm.uadd.sat.i32(i32 %doubled, i32 %bias)
  ret i32 %sum
}";

#[test]
fn linking_takes_what_is_needed_and_keeps_local_names_apart() {
    let folder = Folder::new();
    folder.write("k.ll", CALLER).write("library.ll", LIBRARY).run("llvm-as-22 library.ll");
    folder.write("three.ll", "@bias = addrspace(4) constant i32 3");
    folder.write("four.ll", "@bias = addrspace(4) constant i32 4");
    let launch = r#"[{"name": "k", "kernel": "k", "grid": [1, 1, 1], "workgroup": [1, 1, 1], "args":
        [{"buffer": "i32", "len": 1, "expect": [1043]}, {"value": "i32", "data": [1]}]}]"#;
    let compile =
        "egisel compile --mcpu gfx900 k.ll --link three.ll --link library.bc --link four.ll";
    folder.write("k.json", launch).run(&format!("{compile} -o k.hsaco"));
    folder.run("egisel run k.hsaco k.json");
    let listing = folder.run(compile);
    assert!(!listing.contains("unneeded") && !listing.contains("missing"), "{listing}");
}

#[test]
fn a_library_in_bitcode_gives_the_same_code_in_part_as_whole() {
    let folder = Folder::new();
    let unreadable = "define void @odd() prefix i32 1 { ret void }";
    folder.write("library.ll", LIBRARY).write("more.ll", format!("{LIBRARY}\n{unreadable}"));
    folder.run("llvm-as-22 library.ll");
    folder.run("llvm-as-22 more.ll");
    let objects = |library: &str| -> Vec<Vec<u8>> {
        let sources = [folder.read(library), b"@bias = addrspace(4) constant i32 3".to_vec()];
        let libraries = sources.iter().map(|it| egisel::Library::read(it).unwrap()).collect();
        let options = egisel::Options { libraries, ..egisel::Options::new("gfx900") };
        (0..40).map(|_| crate::support::compile_with(CALLER, &options).object()).collect()
    };
    let expected = objects("library.ll");
    assert!(objects("library.bc") == expected && objects("more.bc") == expected);
}

#[test]
fn a_library_that_disagrees_is_refused_at_the_declaration() {
    let folder = Folder::new();
    folder.write("k.ll", CALLER).write("library.ll", "define i64 @look_up(i32 %i) { ret i64 0 }");
    let output =
        folder.output("egisel", &["compile", "--mcpu=gfx900", "k.ll", "--link=library.ll"]);
    assert!(text(&output.stderr).contains("k.ll:1:13: `@look_up` has another type"), "{output:?}");
}

#[test]
fn bash_completes_a_flag() {
    let folder = Folder::new();
    let ask = "COMP_WORDS=(egisel compile --mc); COMP_CWORD=2; _egisel egisel --mc compile; echo $COMPREPLY";
    folder.write("ask.sh", folder.run("egisel completions bash") + ask);
    assert_eq!(folder.run("bash ask.sh"), "--mcpu\n");
}

mod example {
    include!("../../examples/embed.rs");

    #[test]
    fn the_rust_example_runs() {
        main().unwrap();
    }
}
