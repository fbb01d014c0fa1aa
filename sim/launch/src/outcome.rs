//! What came of a launch.

use serde_json::{Value, json};

use crate::{Arg, Buffer, Launch};

/// One entry for each argument: a buffer's final bytes, or `None` for any other kind.
pub type Buffers = Vec<Option<Vec<u8>>>;

/// A launch's buffers, or the reason why it stopped.
pub type Outcome = Result<Buffers, String>;

impl Launch {
    /// Each buffer argument with its index and its final bytes.
    pub fn results<'a>(
        &'a self,
        buffers: &'a Buffers,
    ) -> impl Iterator<Item = (usize, &'a Buffer, &'a [u8])> {
        self.args.iter().zip(buffers).enumerate().filter_map(|(index, pair)| match pair {
            (Arg::Buffer(buffer), Some(bytes)) => Some((index, buffer, bytes.as_slice())),
            _ => None,
        })
    }

    pub fn has_expectations(&self) -> bool {
        self.args.iter().any(|arg| matches!(arg, Arg::Buffer(Buffer { expect: Some(_), .. })))
    }

    /// Compares `buffers` with the launch's `expect` values, and describes the first that differs.
    pub fn check(&self, buffers: &Buffers) -> Result<(), String> {
        for (index, Buffer { element, expect, .. }, bytes) in self.results(buffers) {
            let Some(expect) = expect else { continue };
            for (i, (got, want)) in element.split(bytes).zip(&expect.elements).enumerate() {
                if let Some(want) = *want
                    && !element.agrees(got, want, expect.ulp, expect.abs)
                {
                    let (got, want) = (element.encode(got), element.encode(want));
                    return Err(format!("argument {index}[{i}] is {got}, expected {want}"));
                }
            }
        }
        Ok(())
    }

    /// This launch's entry in the output of `egisel run --json`.
    pub fn report(&self, outcome: &Outcome) -> Value {
        let mut args = vec![Value::Null; self.args.len()];
        if let Ok(buffers) = outcome {
            for (index, Buffer { element, .. }, bytes) in self.results(buffers) {
                let data: Value = element.split(bytes).map(|bits| element.encode(bits)).collect();
                args[index]["data"] = data;
            }
        }
        let error = outcome.as_ref().map_or_else(|why| Some(why.clone()), |b| self.check(b).err());
        json!({ "name": self.name, "error": error, "args": args })
    }
}
