//! Builds code objects with LLVM's tools, so that the emulator is judged on another's output.

use egisel_emulator::{CodeObject, Error, run};
use std::process::Command;

/// Runs `program FLAGS in -o out` on `input`.
pub fn tool(program: &str, flags: &[&str], input: &[u8]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let (from, to) = (folder.path().join("in"), folder.path().join("out"));
    std::fs::write(&from, input).unwrap();
    let output = Command::new(program).args(flags).arg(&from).arg("-o").arg(&to).output();
    let output = output.unwrap_or_else(|error| panic!("{program}: {error}"));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    std::fs::read(to).unwrap()
}

/// Runs the one launch that `json` describes, and gives each buffer as dwords.
pub fn launch(object: &CodeObject, json: &str) -> Result<Vec<Vec<u32>>, Error> {
    let launches = egisel_launch::parse(format!("[{json}]").as_bytes()).unwrap();
    let words = |bytes: Option<Vec<u8>>| {
        let bytes = bytes.unwrap_or_default();
        bytes.chunks_exact(4).map(|word| u32::from_le_bytes(word.try_into().unwrap())).collect()
    };
    Ok(run(object, &launches[0], 1_000_000)?.buffers.into_iter().map(words).collect())
}
