//! Runs the manual's shell commands. Those that start with `cargo` are what CI and `tests/install`
//! run, and the benchmarks are run by hand.

use std::{env, fs};

use crate::support::{Folder, blocks, path, read, text};

/// A folder with the examples, and with a file for each name that the manual makes up.
fn folder() -> Folder {
    let folder = Folder::new();
    for name in ["examples", "kernels"] {
        fs::create_dir(folder.join(name)).unwrap();
    }
    for entry in fs::read_dir(path("examples")).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), folder.join("examples").join(entry.file_name())).unwrap();
    }
    folder.write("kernel.ll", read("examples/matmul.ll"));
    folder.write("launches.json", read("examples/matmul.json"));
    folder.write("mine.rules", "(equal undo-sub (add (sub ?x 7) 7) ?x)");
    folder.write("kernels/empty.ll", "define amdgpu_kernel void @k() {\n ret void\n}");
    for name in ["matmul", "kernel", "other"] {
        folder.run(&format!("egisel compile kernel.ll -o {name}.hsaco"));
    }
    folder
}

fn pages() -> impl Iterator<Item = String> {
    let names = fs::read_dir(path("docs")).unwrap().map(|entry| entry.unwrap().file_name());
    let pages = names.map(|name| format!("docs/{}", name.display()));
    pages.filter(|page| page.ends_with(".md")).chain(["README.md".to_owned()])
}

#[test]
fn every_source_file_that_is_named_exists() {
    for page in pages() {
        let text = read(&page);
        let is_source = |code: &&str| {
            !code.contains([' ', '*'])
                && ["/src/", "/defs/", "tools/"].iter().any(|it| code.contains(it))
        };
        for name in text.split('`').filter(is_source) {
            assert!(path(name).exists(), "{page}: {name}");
        }
    }
}

#[test]
fn the_architecture_page_shows_what_the_passes_print() {
    let (folder, shown) = (Folder::new(), blocks("docs/architecture.md"));
    folder.write("k.ll", &shown[1].1);
    for (pass, (_, body)) in ["lower", "select", "exec", "finish"].iter().zip(&shown[2..6]) {
        let printed = folder.run(&format!("egisel pass {pass} k.ll --mcpu gfx900"));
        assert_eq!(printed.split_once('\n').unwrap().1, body);
    }
}

#[test]
fn every_shell_command_succeeds() {
    let binary = path(env!("CARGO_BIN_EXE_egisel")).parent().unwrap().to_owned();
    let search = env::split_paths(&env::var_os("PATH").unwrap()).collect::<Vec<_>>();
    let search = env::join_paths([binary].into_iter().chain(search)).unwrap();
    let mut count = 0;
    for page in pages() {
        let folder = folder();
        for (_, body) in blocks(&page).into_iter().filter(|(language, _)| language == "sh") {
            let body = body.replace("\\\n", "");
            let is_ours = |line: &&str| {
                !["cargo ", "benches/", "tests/"].iter().any(|it| line.starts_with(it))
            };
            for line in body.lines().filter(is_ours) {
                let output = folder.command("sh").args(["-c", line]).env("PATH", &search).output();
                let output = output.unwrap();
                assert!(output.status.success(), "{page}: {line}\n{}", text(&output.stderr));
                count += 1;
            }
        }
    }
    assert!(count > 20);
}
