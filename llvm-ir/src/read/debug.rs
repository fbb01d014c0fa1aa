//! Picks files, lines and columns out of the debug information.

use rustc_hash::FxHashMap;

use super::lexer::Kind;
use super::nodes::in_order;
use super::parser::Parser;
use super::tables::Node;
use crate::{DebugLocation, Result, SourceFile};

/// The fields of a `!DI...` node that say where something is.
#[derive(Default)]
struct Fields {
    line: u32,
    column: u32,
    scope: Option<Node>,
    file: Option<Node>,
    filename: Option<String>,
    directory: String,
}

impl Parser<'_> {
    fn fields(&mut self) -> Result<Fields> {
        let mut fields = Fields::default();
        if self.bump().kind != Kind::Meta || !self.eat(b'(') {
            return Ok(fields);
        }
        loop {
            match self.token.kind {
                Kind::Punct(b')') | Kind::End => return Ok(fields),
                Kind::Punct(b'(' | b'[' | b'{') => drop(self.skip_brackets()?),
                _ => {
                    let token = self.bump();
                    match (self.text(token), self.token.kind) {
                        ("line:", _) => fields.line = self.unsigned()? as u32,
                        ("column:", _) => fields.column = self.unsigned()? as u32,
                        ("scope:", Kind::Meta) => fields.scope = Some(self.node()?),
                        ("file:", Kind::Meta) => fields.file = Some(self.node()?),
                        ("filename:", _) => fields.filename = Some(self.string()?),
                        ("directory:", _) => fields.directory = self.string()?,
                        _ => {}
                    }
                }
            }
        }
    }

    /// The index of the file that `node`, a file or a scope, is in.
    fn file_of(
        &mut self,
        node: Node,
        known: &mut FxHashMap<Node, Option<u32>>,
    ) -> Result<Option<u32>> {
        if let Some(&file) = known.get(&node) {
            return Ok(file);
        }
        known.insert(node, None);
        let fields = self.visit_node(node, Self::fields)?;
        let file = match (fields.filename, fields.file.or(fields.scope)) {
            (Some(name), _) => {
                self.module.debug.files.push(SourceFile { directory: fields.directory, name });
                Some(self.module.debug.files.len() as u32 - 1)
            }
            (None, Some(outer)) => self.nested(|p| p.file_of(outer, known))?,
            (None, None) => None,
        };
        known.insert(node, file);
        Ok(file)
    }

    pub fn resolve_locations(&mut self) -> Result<()> {
        let mut files = FxHashMap::default();
        self.module.debug.locations.push(None);
        for node in in_order(std::mem::take(&mut self.nodes.locations)) {
            let Fields { line, column, scope, file, .. } = self.visit_node(node, Self::fields)?;
            let file = file.or(scope).map(|outer| self.file_of(outer, &mut files)).transpose()?;
            self.module.debug.locations.push(file.flatten().map(|file| DebugLocation {
                file,
                line,
                column,
            }));
        }
        Ok(())
    }
}
