//! Metadata. A node is numbered when it is first mentioned, and written after the function or
//! module that mentions it, so nothing unreachable costs any text.

use rustc_hash::FxHashMap;

use super::module::Decoder;
use super::records::{MetadataTable, NodeRecord};
use super::spelling::{Quoted, metadata_name};
use super::stream::{Bits, Record, StreamBlock};
use super::{invalid, lookup};
use crate::Result;

impl<'a> MetadataTable<'a> {
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Forgets what belonged to one function.
    pub fn truncate(&mut self, len: usize) {
        self.nodes.truncate(len);
        self.locations = FxHashMap::default();
    }

    fn read(&mut self, mut record: Record<'_, 'a>) -> Result<()> {
        let place =
            |kind, scope, file, line, column| NodeRecord::Place { kind, scope, file, line, column };
        let node = match (record.code, record.fields) {
            (2, &[_, value]) => NodeRecord::ValueRecord(value),
            (3 | 5, members) => NodeRecord::Tuple(members.into()),
            (4, _) => {
                self.named.push((metadata_name(&record.bytes()), Vec::new()));
                return Ok(());
            }
            (6, _) => {
                self.kinds.insert(record.field()?, metadata_name(&record.bytes()));
                return Ok(());
            }
            (7, &[_, line, column, scope, ..]) => {
                place("DILocation", scope.wrapping_add(1), 0, line, column)
            }
            (10, members) => {
                let named = self.named.last_mut().ok_or_else(|| invalid("a name is missing"))?;
                named.1 = members.into();
                return Ok(());
            }
            (16, &[_, name, directory, ..]) => NodeRecord::File { name, directory },
            (21, &[_, scope, _, _, file, line, ..]) => place("DISubprogram", scope, file, line, 0),
            (22, &[_, scope, file, line, column]) => {
                place("DILexicalBlock", scope, file, line, column)
            }
            (23, &[_, scope, file, ..]) => place("DILexicalBlockFile", scope, file, 0, 0),
            (35, &[count, offset]) => return self.strings(count, offset, record.blob),
            (36, &[value, ref attachments @ ..]) => {
                self.of_declarations.insert(value, attachments.into());
                return Ok(());
            }
            // An index for readers that load lazily.
            (38 | 39, _) => return Ok(()),
            _ => NodeRecord::Other,
        };
        self.nodes.push((node, None));
        Ok(())
    }

    /// The blob holds the lengths, and from `offset` on the characters.
    fn strings(&mut self, count: u64, offset: u64, blob: &'a [u8]) -> Result<()> {
        let mut characters = blob;
        let mut take = |len: u64| {
            let taken = usize::try_from(len).ok().and_then(|len| characters.split_off(..len));
            taken.ok_or_else(|| invalid("the metadata strings are damaged"))
        };
        let mut lengths = Bits::new(take(offset)?);
        for _ in 0..count {
            self.nodes.push((NodeRecord::String(take(lengths.variable(6)?)?), None));
        }
        Ok(())
    }

    fn queue(&mut self, node: NodeRecord<'a>) -> u32 {
        self.pending.push((self.numbers, node));
        self.numbers += 1;
        self.numbers - 1
    }

    pub fn location(&mut self, [line, column, scope]: [u64; 3]) -> u32 {
        if let Some(&number) = self.locations.get(&[line, column, scope]) {
            return number;
        }
        let number =
            self.queue(NodeRecord::Place { kind: "DILocation", scope, file: 0, line, column });
        self.locations.insert([line, column, scope], number);
        number
    }

    fn string(&self, reference: u64) -> Quoted<'a> {
        match lookup(&self.nodes, reference.wrapping_sub(1), "string") {
            Ok(&(NodeRecord::String(bytes), _)) => Quoted(bytes),
            _ => Quoted(b""),
        }
    }

    /// Whether `index` is a value of the function, which only debug intrinsics name.
    pub fn is_value(&self, index: u64) -> bool {
        matches!(lookup(&self.nodes, index, "node"), Ok((NodeRecord::ValueRecord(_), _)))
    }
}

impl<'a> Decoder<'a> {
    pub fn metadata_block(&mut self, block: StreamBlock<'a>) -> Result<()> {
        self.stream.enter(block).records(|record| self.metadata.read(record))
    }

    /// Writes a reference to a node, or a string or value in place.
    pub fn mention(&mut self, index: u64) -> Result<()> {
        match lookup(&self.metadata.nodes, index, "metadata node")?.clone() {
            (NodeRecord::String(bytes), _) => put!(self.out, "!{}", Quoted(bytes)),
            (NodeRecord::ValueRecord(id), _) => self.typed_value(id)?,
            (node, number) => {
                let number = number.unwrap_or_else(|| self.metadata.queue(node));
                self.metadata.nodes[index as usize].1 = Some(number);
                put!(self.out, "!{number}");
            }
        }
        self.check_size()
    }

    /// Writes pairs of a kind and a node, each after `separator`.
    pub fn attachments(&mut self, separator: &str, pairs: &[u64]) -> Result<()> {
        for pair in pairs.chunks_exact(2) {
            let kind = self.metadata.kinds.get(&pair[0]);
            let kind = kind.ok_or_else(|| invalid("a kind of metadata has no name"))?;
            put!(self.out, "{separator} !{kind} ");
            self.mention(pair[1])?;
        }
        Ok(())
    }

    pub fn named_metadata(&mut self) -> Result<()> {
        for (name, members) in std::mem::take(&mut self.metadata.named) {
            put!(self.out, "!{name} = !{{");
            self.list(members, Self::mention)?;
            self.out.push_str("}\n");
        }
        Ok(())
    }

    /// Adds the nodes that have been mentioned to the definitions.
    pub fn flush_metadata(&mut self) -> Result<()> {
        std::mem::swap(&mut self.out, &mut self.metadata.definitions);
        while let Some((number, node)) = self.metadata.pending.pop() {
            put!(self.out, "!{number} = ");
            self.node(node)?;
            self.out.push('\n');
            self.check_size()?;
        }
        std::mem::swap(&mut self.out, &mut self.metadata.definitions);
        Ok(())
    }

    fn node(&mut self, node: NodeRecord<'a>) -> Result<()> {
        match node {
            NodeRecord::Tuple(members) => {
                self.out.push_str("!{");
                self.list(members.iter(), |this, member| match member.checked_sub(1) {
                    Some(index) => this.mention(index),
                    None => {
                        this.out.push_str("null");
                        Ok(())
                    }
                })?;
                self.out.push('}');
            }
            NodeRecord::File { name, directory } => {
                let [name, directory] = [name, directory].map(|text| self.metadata.string(text));
                put!(self.out, "!DIFile(filename: {name}, directory: {directory})");
            }
            NodeRecord::Place { kind, scope, file, line, column } => {
                put!(self.out, "!{kind}(line: {line}, column: {column}");
                let (key, reference) = if file == 0 { ("scope", scope) } else { ("file", file) };
                if let Some(index) = reference.checked_sub(1) {
                    put!(self.out, ", {key}: ");
                    self.mention(index)?;
                }
                self.out.push(')');
            }
            _ => self.out.push_str("!DIExpression()"),
        }
        Ok(())
    }
}
