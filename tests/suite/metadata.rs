//! What a runtime needs in order to load and launch a kernel.

use crate::support::{Folder, compile, read};

/// The entries of the first kernel's `.args`, explicit or hidden, as `llvm-readelf` prints them.
fn arguments(folder: &Folder, object: &str, hidden: bool) -> Vec<String> {
    let notes = folder.run(&format!("llvm-readelf-22 --notes {object}"));
    let list = notes.split_once(".args:").unwrap().1.split_once("\n    .").unwrap().0;
    list.split("\n      - ")
        .skip(1)
        .filter(|entry| entry.contains("hidden_") == hidden)
        .map(String::from)
        .collect()
}

#[test]
fn explicit_arguments_are_described_as_llc_describes_them() {
    for file in
        ["examples/matmul.ll", "tests/cases/inputs/softmax.ll", "tests/cases/faults/i128-madd.ll"]
    {
        let folder = Folder::new();
        folder.write("k.ll", read(file)).write("ours.o", compile(&read(file)).object());
        folder.run("llc-22 -mcpu=gfx900 -filetype=obj k.ll -o theirs.o");
        assert_eq!(arguments(&folder, "ours.o", false), arguments(&folder, "theirs.o", false));
        assert!(!arguments(&folder, "ours.o", false).is_empty());
    }
}

#[test]
fn a_hidden_argument_that_is_read_is_listed() {
    let program = compile(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out) {
           %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
           %place = getelementptr i8, ptr addrspace(4) %hidden, i64 48
           %offset = load i64, ptr addrspace(4) %place
           store i64 %offset, ptr addrspace(1) %out
           ret void
         }",
    );
    let folder = Folder::new();
    let hidden = arguments(folder.write("k.o", program.object()), "k.o", true);
    let entry = hidden.iter().find(|entry| entry.contains("hidden_global_offset_y")).unwrap();
    assert_eq!(
        entry.split_whitespace().take(4).collect::<Vec<_>>(),
        [".offset:", "56", ".size:", "8"]
    );
}

#[test]
fn a_code_object_has_what_the_loader_looks_for() {
    let folder = Folder::new();
    folder.write("k.hsaco", compile(&read("examples/matmul.ll")).code_object().unwrap());
    let dump = folder.run("llvm-readelf-22 --all --dyn-symbols --hash-symbols k.hsaco");
    for part in [
        "DYN (Shared",
        "AMDGPU - HSA",
        "DYNAMIC",
        "NT_AMDGPU_METADATA",
        "GNU_HASH",
        "R E",
        "matmul.kd",
    ] {
        assert!(dump.contains(part), "no {part} in\n{dump}");
    }
    let hashed = folder.run("llvm-readelf-22 --hash-symbols k.hsaco");
    assert_eq!(hashed.matches("matmul.kd").count(), 2, "both hash tables find the descriptor");
    let descriptor = folder.run("llvm-objdump-22 -D --disassemble-symbols=matmul.kd k.hsaco");
    assert!(descriptor.contains(".amdhsa_group_segment_fixed_size 512"), "{descriptor}");
}

#[test]
fn a_kernel_is_charged_for_what_it_calls() {
    let program = compile(
        "define internal i32 @leaf(i32 %i) noinline {
           %table = alloca [100 x i32], addrspace(5)
           %place = getelementptr i32, ptr addrspace(5) %table, i32 %i
           store volatile i32 %i, ptr addrspace(5) %place
           %value = load volatile i32, ptr addrspace(5) %place
           ret i32 %value
         }
         define internal i32 @endless(i32 %i) noinline {
           %inner = call i32 @endless(i32 %i)
           %value = mul i32 %inner, %i
           ret i32 %value
         }
         define amdgpu_kernel void @bounded(ptr addrspace(1) %out, i32 %i) {
           %value = call i32 @leaf(i32 %i)
           store i32 %value, ptr addrspace(1) %out
           ret void
         }
         define amdgpu_kernel void @recursive(ptr addrspace(1) %out, i32 %i) {
           %value = call i32 @endless(i32 %i)
           store i32 %value, ptr addrspace(1) %out
           ret void
         }",
    );
    let figures = program.statistics();
    let scratch = figures.iter().find(|function| function.name == "bounded").unwrap().scratch;
    assert!((400..500).contains(&scratch), "{figures:?}");
    let listing = program.listing();
    let (before, after) = listing.split_once(".amdhsa_kernel recursive").unwrap();
    assert!(
        !before.contains(".amdhsa_uses_dynamic_stack")
            && after.contains(".amdhsa_uses_dynamic_stack 1")
    );
}
