//! The same module gives the same bytes, however it is saved and however many threads compile it.

use crate::support::{Folder, compile, read};

#[test]
fn the_thread_count_does_not_change_the_bytes() {
    let example = read("examples/matmul.ll");
    let start = example.find("define ").unwrap();
    let kernel = &example[start..start + example[start..].find("\n}\n").unwrap() + 3];
    let copies: String =
        (0..12).map(|n| kernel.replace("@matmul(", &format!("@copy{n}("))).collect();
    let folder = Folder::new();
    folder.write("many.ll", example.clone() + &copies);
    let outputs = ["1", "2", "7"].map(|threads| {
        let mut command = folder.command("egisel");
        command.args(["compile", "many.ll", "-o", "many.hsaco"]).env("RAYON_NUM_THREADS", threads);
        assert!(command.status().unwrap().success());
        folder.read("many.hsaco")
    });
    assert!(outputs.iter().all(|bytes| *bytes == outputs[0]));
}

#[test]
fn threads_may_compile_at_once() {
    let example = read("examples/matmul.ll");
    let alone = compile(&example).object();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert!(compile(&example).object() == alone));
        }
    });
}

#[test]
fn the_way_a_file_is_saved_does_not_change_the_bytes() {
    let clean = read("examples/matmul.ll");
    let expected = compile(&clean).object();
    let variants = [
        ("CRLF", clean.replace('\n', "\r\n")),
        ("a byte-order mark", format!("\u{feff}{clean}")),
        ("no final newline", clean.trim_end().to_owned()),
        ("tabs", clean.replace("\n  ", "\n\t")),
        ("trailing spaces", clean.replace('\n', "  \n")),
    ];
    for (name, text) in variants {
        assert!(compile(&text).object() == expected, "{name}");
    }
}
