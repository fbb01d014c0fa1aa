//! Decodes only some of a module's symbols, with all that those mention.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::module::Decoder;
use super::records::Form;
use super::spelling::is_plain;
use super::stream::StreamBlock;
use crate::Result;

/// Each `@name` in some text. One that is only part of a string does no harm.
fn mentions(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices('@').map(|(at, _)| {
        let length = match text[at + 1..].strip_prefix('"') {
            Some(quoted) => quoted.find('"').map_or(0, |end| end + 2),
            None => text.bytes().skip(at + 1).take_while(|&byte| is_plain(byte)).count(),
        };
        &text[at..=at + length]
    })
}

impl<'a> Decoder<'a> {
    pub fn exports(mut self, block: StreamBlock<'a>) -> Result<Vec<String>> {
        self.tables(block)?;
        let exported = self.symbols.iter().filter(|symbol| symbol.is_exported());
        Ok(exported.map(|symbol| String::from_utf8_lossy(symbol.name).into_owned()).collect())
    }

    pub fn excerpt(mut self, block: StreamBlock<'a>, names: &BTreeSet<String>) -> Result<String> {
        let mut bodies = self.tables(block)?.into_iter();
        put!(self.out, "\n{}\n", self.types.definitions);
        let symbols = std::mem::take(&mut self.symbols);
        let (mut unwritten, mut work) = (FxHashMap::default(), Vec::new());
        for symbol in &symbols {
            let entry = (symbol, symbol.has_body().then(|| bodies.next()).flatten());
            if names.contains(&*String::from_utf8_lossy(symbol.name)) {
                work.push(entry);
            } else if let Form::Identifier(spelling) = &self.values[symbol.id as usize].form {
                unwritten.insert(spelling.clone(), entry);
            }
        }
        while let Some((symbol, body)) = work.pop() {
            let (code, metadata) = (self.out.len(), self.metadata.definitions.len());
            self.write(symbol, body)?;
            self.flush_metadata()?;
            let new = [&self.out[code..], &self.metadata.definitions[metadata..]];
            work.extend(new.into_iter().flat_map(mentions).filter_map(|it| unwritten.remove(it)));
        }
        put!(self.out, "\n{}\n", self.attributes.definitions);
        Ok(self.out + &self.metadata.definitions)
    }
}
