//! Bitcode reads as the same module as LLVM's own text for it.

use std::io::Write;
use std::process::{Command, Stdio};

use egisel_llvm_ir::{Types, read};

const EVERY_CONSTRUCT: &[u8] = include_bytes!("bitcode/every-construct.ll");

fn through(program: &str, input: &[u8]) -> Vec<u8> {
    let child = Command::new(program).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut child = child.unwrap_or_else(|error| panic!("cannot run {program}: {error}"));
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{program} failed");
    output.stdout
}

/// All of a module but its positions, and the types, which the rest names by their ids.
fn contents(source: &[u8]) -> Vec<String> {
    let mut module = read(source).unwrap();
    module.types = Types::default();
    let text = format!("{module:?}");
    text.split(", ").filter(|part| !part.contains("Pos(")).map(str::to_owned).collect()
}

#[test]
fn every_construct_reads_as_its_text_does() {
    let bitcode = through("llvm-as-22", EVERY_CONSTRUCT);
    let (ours, theirs) = (contents(&bitcode), contents(&through("llvm-dis-22", &bitcode)));
    for (ours, theirs) in ours.windows(8).zip(theirs.windows(8)) {
        assert_eq!(ours, theirs);
    }
    assert_eq!(ours.len(), theirs.len());
}

#[test]
fn a_wrapper_changes_nothing() {
    let bitcode = through("llvm-as-22", EVERY_CONSTRUCT);
    let header = [0x0b17c0de, 0, 20, bitcode.len() as u32, 0].map(u32::to_le_bytes).concat();
    assert_eq!(contents(&[&header, &bitcode, &[0; 12][..]].concat()), contents(&bitcode));
}

#[test]
fn an_unsupported_construct_is_named_with_its_function() {
    let source = b"define void @f(ptr %p) { indirectbr ptr %p, [] }";
    let error = read(&through("llvm-as-22", source)).unwrap_err();
    assert_eq!(error.message, "in `@f`: `indirectbr` is not supported");
}

/// `EGISEL_FUZZ_ROUNDS` makes the run longer.
#[test]
fn damaged_bitcode_is_refused_or_read_without_a_panic() {
    let bitcode = through("llvm-as-22", EVERY_CONSTRUCT);
    for len in 4..bitcode.len() - 4 {
        assert!(read(&bitcode[..len]).is_err(), "cut at {len}");
    }
    let rounds = std::env::var("EGISEL_FUZZ_ROUNDS").map_or(3000, |n| n.parse().unwrap());
    let mut state = 1u64;
    let mut random = |below: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % below
    };
    let mut refused = 0;
    for _ in 0..rounds {
        let mut damaged = bitcode.clone();
        for _ in 0..=random(3) {
            let bits = if random(4) == 0 { random(256) } else { 1 << random(8) };
            damaged[4 + random(bitcode.len() - 4)] ^= bits as u8;
        }
        refused += usize::from(read(&damaged).is_err());
    }
    assert!(refused > rounds / 4);
}
