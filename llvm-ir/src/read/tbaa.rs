//! Reduces `!tbaa` tags to families of scalar types: the children of clang's `omnipotent char`.

use super::lexer::Kind;
use super::parser::Parser;
use super::tables::Node;
use crate::Result;

/// Real hierarchies are three or four deep. This also ends cycles.
const DEEPEST: usize = 16;

impl Parser<'_> {
    /// The second member of `!{!base, !access, ...}`.
    fn access_type(&mut self) -> Result<Option<Node>> {
        if !(self.eat(b'!') && self.eat(b'{') && self.token.kind == Kind::Meta) {
            return Ok(None);
        }
        self.node()?;
        (self.eat(b',') && self.token.kind == Kind::Meta).then(|| self.node()).transpose()
    }

    /// The name and parent in `!{!"name", !parent, i64 0}`. A struct, with more members, has none.
    fn scalar_type(&mut self) -> Result<Option<(String, Node)>> {
        if !(self.eat(b'!') && self.eat(b'{') && self.eat(b'!') && self.token.kind == Kind::String)
        {
            return Ok(None);
        }
        let name = self.string()?;
        if !(self.eat(b',') && self.token.kind == Kind::Meta) {
            return Ok(None);
        }
        let parent = self.node()?;
        if self.eat(b',') && self.token.kind == Kind::IntType {
            self.typed_constant()?;
        }
        Ok(self.at(b'}').then_some((name, parent)))
    }

    pub fn type_family(&mut self, tag: Node) -> Result<u32> {
        let (mut next, mut below) = (self.visit_node(tag, Self::access_type)?, None);
        for _ in 0..DEEPEST {
            let Some(node) = next else { break };
            let Some((name, parent)) = self.visit_node(node, Self::scalar_type)? else { break };
            if name == "omnipotent char" {
                let families = &mut self.nodes.families;
                let below = below.filter(|_| *families.root.get_or_insert(parent) == parent);
                let fresh = families.by_name.len() as u32 + 1;
                return Ok(below.map_or(0, |name| *families.by_name.entry(name).or_insert(fresh)));
            }
            (next, below) = (Some(parent), Some(name));
        }
        Ok(0)
    }
}
