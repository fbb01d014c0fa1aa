//! Symbols and linking: each property that `relocs.ll` states.

use egisel::{Options, Program};

use crate::listings::assert_round_trip;
use crate::support::{Folder, compile, compile_with, only, read};

const HSA: &str = "amdgcn-amd-amdhsa";

fn program(name: &str, triple: &str) -> Program {
    let options = Options { triple: Some(triple.into()), ..Options::new("gfx900") };
    let program = compile_with(&only(&read("tests/filetests/finish/relocs.ll"), name), &options);
    assert_round_trip(&program, triple, "gfx900");
    program
}

/// Each relocation of a section as its kind, symbol and addend.
fn relocations(program: &Program, section: &str) -> Vec<String> {
    let folder = Folder::new();
    let dump = folder.write("k.o", program.object()).run("llvm-objdump-22 -r k.o");
    let dump = dump
        .split("RELOCATION RECORDS")
        .find(|part| part.contains(&format!("[{section}]")))
        .unwrap();
    let entry = |line: &str| {
        Some(line.split_once("R_AMDGPU_")?.1.split_whitespace().collect::<Vec<_>>().join(" "))
    };
    dump.lines().filter_map(entry).collect()
}

fn in_code(name: &str) -> Vec<String> {
    relocations(&program(name, HSA), ".text")
}

#[test]
fn stored_addresses_are_absolute() {
    assert_eq!(relocations(&program("rel32", HSA), ".data"), ["ABS64 near+0x8", "ABS32 setting"]);
}

#[test]
fn a_symbol_of_this_object_is_reached_from_the_program_counter() {
    for name in ["rel32", "rel32_offset", "abs32_lo_hi"] {
        assert_eq!(in_code(name), ["REL32_LO near+0x4", "REL32_HI near+0xc"]);
    }
    assert_eq!(in_code("rel32_constant"), ["REL32_LO table+0x4", "REL32_HI table+0xc"]);
}

#[test]
fn a_symbol_of_another_object_is_reached_through_the_table() {
    for name in ["got", "got_offset"] {
        assert_eq!(in_code(name), ["GOTPCREL32_LO far+0x4", "GOTPCREL32_HI far+0xc"]);
    }
}

#[test]
fn an_undefined_weak_symbol_may_be_null() {
    assert_eq!(in_code("got_weak"), ["GOTPCREL32_LO optional+0x4", "GOTPCREL32_HI optional+0xc"]);
}

#[test]
fn a_relocated_constant_is_a_literal() {
    assert_eq!(in_code("abs32_lo"), ["ABS32_LO patched_value"]);
}

#[test]
fn pal_and_mesa_patch_addresses_into_the_code() {
    for triple in ["amdgcn-amd-amdpal", "amdgcn-mesa-mesa3d"] {
        let program = program("abs32_lo_hi", triple);
        assert_eq!(relocations(&program, ".text"), ["ABS32_LO near", "ABS32_HI near"]);
        assert!(
            Folder::new()
                .write("k.o", program.object())
                .run("llvm-readelf-22 -S k.o")
                .contains(".rel.text")
        );
    }
}

#[test]
fn a_hidden_callee_is_near_and_another_is_in_the_table() {
    let mut found = in_code("calls");
    found.retain(|relocation| relocation.contains("_LO"));
    found.sort();
    assert_eq!(found, ["GOTPCREL32_LO external_callee+0x4", "REL32_LO hidden_callee+0x4"]);
}

#[test]
fn linking_refuses_a_hidden_symbol_that_is_not_defined() {
    let error = program("rel32", HSA).code_object().unwrap_err();
    assert!(error.to_string().contains("`setting`"), "{error}");
}

#[test]
fn our_linker_and_lld_both_resolve_addresses_in_code_and_data() {
    let program = compile(
        "@zeros = addrspace(1) global [4 x i32] zeroinitializer
         @numbers = protected addrspace(1) global [3 x i32] [i32 10, i32 20, i32 30]
         @primes = internal addrspace(4) constant [3 x i32] [i32 2, i32 3, i32 5]
         @third = addrspace(4) constant ptr addrspace(1) getelementptr (i32, ptr addrspace(1) @numbers, i64 2)
         define amdgpu_kernel void @k(ptr addrspace(1) %out, i64 %i) {
           %pointer = load volatile ptr addrspace(1), ptr addrspace(4) @third
           %a = load i32, ptr addrspace(1) %pointer
           %prime = getelementptr i32, ptr addrspace(4) @primes, i64 %i
           %b = load i32, ptr addrspace(4) %prime
           %zero = getelementptr i32, ptr addrspace(1) @zeros, i64 %i
           %c = atomicrmw add ptr addrspace(1) %zero, i32 1 monotonic
           %ab = add i32 %a, %b
           %abc = add i32 %ab, %c
           store i32 %abc, ptr addrspace(1) %out
           ret void
         }",
    );
    let launches = r#"[{"name": "k", "kernel": "k", "grid": [1,1,1], "workgroup": [1,1,1],
                        "args": [{"buffer": "i32", "len": 1, "expect": [35]}, {"value": "i64", "data": [2]}]}]"#;
    let folder = Folder::new();
    folder.launch(&program, launches);
    folder.run("llvm-readelf-22 --all k.hsaco");
    folder.write("k.o", program.object()).run("ld.lld-22 -shared k.o -o lld.hsaco");
    folder.run("egisel run lld.hsaco k.json");
}

#[test]
fn our_code_and_llcs_call_each_other() {
    let caller = "target triple = \"amdgcn-amd-amdhsa\"
        declare <2 x i32> @callee(i32, i64)
        define amdgpu_kernel void @k(ptr addrspace(1) %out, i64 %wide) {
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %pair = call <2 x i32> @callee(i32 %id, i64 %wide)
          %place = getelementptr <2 x i32>, ptr addrspace(1) %out, i32 %id
          store <2 x i32> %pair, ptr addrspace(1) %place
          ret void
        }";
    let callee = "target triple = \"amdgcn-amd-amdhsa\"
        define <2 x i32> @callee(i32 %x, i64 %wide) {
          %frame = alloca i32, addrspace(5)
          store volatile i32 %x, ptr addrspace(5) %frame
          %back = load volatile i32, ptr addrspace(5) %frame
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %halves = bitcast i64 %wide to <2 x i32>
          %one = insertelement <2 x i32> poison, i32 %back, i32 0
          %both = insertelement <2 x i32> %one, i32 %id, i32 1
          %sum = add <2 x i32> %halves, %both
          ret <2 x i32> %sum
        }";
    let launches = r#"[{"name": "k", "kernel": "k", "grid": [2,1,1], "workgroup": [2,1,1], "args": [
        {"buffer": "i32", "len": 4, "expect": [7, 1, 8, 2]}, {"value": "i64", "data": [4294967303]}]}]"#;
    for (ours, theirs) in [(caller, callee), (callee, caller)] {
        let folder = Folder::new();
        folder
            .write("ours.o", compile(ours).object())
            .write("theirs.ll", theirs)
            .write("k.json", launches);
        folder.run("llc-22 -mcpu=gfx900 -filetype=obj theirs.ll -o theirs.o");
        folder.run("ld.lld-22 -shared ours.o theirs.o -o k.hsaco");
        folder.run("egisel run k.hsaco k.json");
    }
}

#[test]
fn data_past_the_limit_is_refused_unless_it_takes_no_room_in_the_object() {
    let object = |variables: &str| {
        egisel::compile(variables.as_bytes(), &Options::new("gfx900"))?.code_object()
    };
    for variables in [
        "@g = addrspace(4) constant [1000000000 x i8] zeroinitializer",
        "@g = addrspace(1) global {[1000000000 x i8], i8} {[1000000000 x i8] undef, i8 1}",
        "@g = addrspace(1) global i8 1, align 1073741824",
        "@f = addrspace(4) constant [100000000 x i8] zeroinitializer
         @g = addrspace(4) constant [100000000 x i8] zeroinitializer",
    ] {
        let error = object(variables).unwrap_err().to_string();
        assert!(error.contains("`g` takes the module's data past the limit of 128 MiB"), "{error}");
    }
    let zeros = object("@g = addrspace(1) global [3000000000 x i8] zeroinitializer").unwrap();
    assert!(zeros.len() < 10_000);
}
