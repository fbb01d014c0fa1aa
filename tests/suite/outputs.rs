//! No output destroys a file.

use std::fs;

use crate::support::{Folder, text};

const KERNEL: &str = "define amdgpu_kernel void @k() {\n  ret void\n}\n";
const RULES: &str = "; nothing\n";

fn folder() -> Folder {
    let folder = Folder::new();
    fs::create_dir(folder.join("rules")).unwrap();
    folder
        .write("a.ll", KERNEL)
        .write("b.ll", KERNEL)
        .write("rules/r.rules", RULES)
        .write("log", "first\n");
    folder
}

/// Runs a line of the shell, in which `compile` is egisel's. Gives its status and its message.
fn shell(folder: &Folder, line: &str) -> (Option<i32>, String) {
    let script = format!(
        "egisel() {{ \"$0\" \"$@\" --mcpu gfx900; }}; compile() {{ egisel compile --filetype asm \"$@\"; }}; {line}"
    );
    let output = folder.output("sh", &["-c", &script, env!("CARGO_BIN_EXE_egisel")]);
    (output.status.code(), text(&output.stderr))
}

#[test]
fn an_output_that_is_an_input_is_refused() {
    for line in [
        "compile a.ll -o ./a.ll",
        "compile a.ll -o a.s --stats a.ll",
        "compile a.ll b.ll --stats b.ll",
        "compile a.ll --link b.ll -o b.ll",
        "compile a.ll --rules rules -o rules/r.rules",
        "ln -s a.ll link.s; compile a.ll -o link.s",
        "ln a.ll link.s; compile a.ll -o link.s",
        "compile - -o a.ll <a.ll",
        "compile a.ll >>a.ll",
        "egisel explain a.ll --link b.ll -o b.ll",
        "egisel check a.ll --object b.ll -o b.ll",
    ] {
        let folder = folder();
        let (status, message) = shell(&folder, line);
        assert!(
            status == Some(2) && message.contains("would overwrite the input"),
            "{line}: {message}"
        );
        assert_eq!(
            ["a.ll", "b.ll", "rules/r.rules"].map(|name| text(&folder.read(name))),
            [KERNEL, KERNEL, RULES]
        );
    }
}

#[test]
fn two_outputs_are_not_one_file() {
    for line in [
        "compile a.ll -o a.s --stats rules/../a.s",
        "ln -s a.s b.s; compile a.ll b.ll",
        "compile a.ll --stats log >>log",
    ] {
        let folder = folder();
        let (status, message) = shell(&folder, line);
        assert!(status == Some(2) && message.contains("both be written"), "{line}: {message}");
        assert!(!folder.join("a.s").exists() && folder.read("log") == b"first\n");
    }
}

#[test]
fn a_file_that_a_stream_appends_to_keeps_its_start() {
    for output in [
        "/dev/stdout >>log",
        "log >>log",
        "/dev/stderr 2>>log",
        "/dev/fd/3 3>>log",
        "- --stats - >>log",
    ] {
        let folder = folder();
        assert_eq!(shell(&folder, &format!("compile a.ll -o {output}")).0, Some(0));
        let log = text(&folder.read("log"));
        assert!(log.starts_with("first\n") && log.contains("s_endpgm"), "{output}: {log}");
    }
}

#[test]
fn a_link_is_written_through() {
    for link in [
        "ln -s later.s link.s",
        "ln -s ../later.s rules/next; ln -s rules/next link.s",
        "touch later.s; ln later.s link.s",
    ] {
        let folder = folder();
        assert_eq!(shell(&folder, &format!("{link}; compile a.ll -o link.s")).0, Some(0));
        assert!(text(&folder.read("later.s")).contains("s_endpgm"), "{link}");
        assert_eq!(folder.join("link.s").is_symlink(), link.contains("-s"));
    }
}
