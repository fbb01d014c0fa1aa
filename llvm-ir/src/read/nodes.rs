//! Metadata. Nodes are stepped over where they stand, and read at the end if anything needs them.

use rustc_hash::FxHashMap;

use super::lexer::{Kind, NO_NUMBER, Token};
use super::parser::Parser;
use super::tables::{Node, Nodes, WrittenNotes};
use crate::{
    ConstId, ConstKind, Error, Flags, FuncId, Function, Inst, IntRange, LocationId, Metadata,
    Notes, NotesId, Result, TypeId,
};

/// Trees are cut at this depth, which also ends cycles.
const DEEPEST: u32 = 6;

impl Nodes {
    pub fn new(source_len: usize) -> Self {
        Nodes { budget: source_len * 8 + (1 << 20), ..Nodes::default() }
    }

    pub fn mention(&mut self, token: Token) {
        if token.number != NO_NUMBER {
            self.mentioned.entry(token.number).or_insert(token.pos());
        }
    }

    pub fn notes_id(&mut self, notes: WrittenNotes) -> NotesId {
        let next = NotesId(self.notes.len() as u32 + 1);
        *self.notes.entry(notes).or_insert(next)
    }

    pub fn location(&mut self, node: Node) -> LocationId {
        let next = LocationId(self.locations.len() as u32 + 1);
        *self.locations.entry(node).or_insert(next)
    }
}

/// The values of `map`, which number its keys from 1, give the order.
pub fn in_order<K, V: Ord>(map: FxHashMap<K, V>) -> impl Iterator<Item = K> {
    let mut entries: Vec<_> = map.into_iter().collect();
    entries.sort_unstable_by(|a, b| a.1.cmp(&b.1));
    entries.into_iter().map(|entry| entry.0)
}

impl Parser<'_> {
    /// Steps over `!7`, `!{...}`, `!"text"` or `!DIThing(...)`.
    pub fn node(&mut self) -> Result<Node> {
        let token = self.token;
        if !matches!(token.kind, Kind::Meta | Kind::Punct(b'!')) {
            return self.expected("a metadata node");
        }
        self.bump();
        if token.number != NO_NUMBER {
            self.nodes.mention(token);
            return Ok(Node::Numbered(token.number));
        }
        match self.token.kind {
            Kind::String => drop(self.bump()),
            _ => drop(self.skip_brackets()?),
        }
        Ok(Node::At(token.pos()))
    }

    /// Runs `read` on the contents of `node`.
    pub fn visit_node<T>(
        &mut self,
        node: Node,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let pos = match node {
            Node::At(pos) => pos,
            Node::Numbered(number) => match self.nodes.defined.get(&number) {
                Some(&pos) => pos,
                None => return self.fail(format!("`!{number}` is not defined")),
            },
        };
        self.visit(pos, |p| {
            let value = read(p)?;
            match p.nodes.budget.checked_sub((p.token.start - pos.0) as usize) {
                Some(left) => p.nodes.budget = left,
                None => return Err(Error::new(pos, "this metadata is repeated too often")),
            }
            Ok(value)
        })
    }

    pub fn metadata_definition(&mut self) -> Result<()> {
        let name = self.bump();
        self.need(b'=')?;
        self.eat_word("distinct");
        let Node::At(pos) = self.node()? else {
            return Err(Error::new(name.pos(), "a node cannot be defined as another"));
        };
        if name.number == NO_NUMBER {
            self.nodes.named.push((self.spelling(name).into(), Node::At(pos)));
        } else if self.nodes.defined.insert(name.number, pos).is_some() {
            return Err(Error::new(name.pos(), format!("{} is defined twice", self.quote(name))));
        }
        Ok(())
    }

    pub fn function_attachments(&mut self, id: FuncId, function: &mut Function) -> Result<()> {
        while self.token.kind == Kind::Meta {
            let (name, node) = (self.bump(), self.node()?);
            match self.text(name) {
                "!dbg" => function.location = self.nodes.location(node),
                name => self.nodes.of_functions.push((id, name[1..].to_owned(), node)),
            }
        }
        Ok(())
    }

    pub fn attachments(&mut self, inst: &mut Inst, mut notes: WrittenNotes) -> Result<()> {
        while self.eat(b',') {
            let name = self.need_kind(Kind::Meta, "a metadata attachment")?;
            let node = self.node()?;
            match &self.text(name)[1..] {
                "dbg" => inst.location = self.nodes.location(node),
                "fpmath" => notes.fpmath = Some(node),
                "range" if self.module.bits(self.module.types.scalar(inst.ty)) <= 64 => {
                    notes.range = Some(node);
                }
                "noalias.addrspace" => notes.excluded_spaces = Some(node),
                "tbaa" => notes.tbaa = Some(node),
                "mmra" => notes.mmra = Some(node),
                "llvm.loop" => notes.looping = Some(node),
                "invariant.load" => inst.flags |= Flags::INVARIANT,
                "nontemporal" => inst.flags |= Flags::NONTEMPORAL,
                "nonnull" => inst.flags |= Flags::NONNULL,
                "amdgpu.noclobber" => inst.flags |= Flags::NO_CLOBBER,
                "amdgpu.no.fine.grained.memory" => inst.flags |= Flags::NO_FINE_GRAINED,
                "amdgpu.no.remote.memory" => inst.flags |= Flags::NO_REMOTE,
                "amdgpu.ignore.denormal.mode" => inst.flags |= Flags::IGNORE_DENORMAL_MODE,
                _ => {}
            }
        }
        if notes != WrittenNotes::default() {
            inst.notes = self.nodes.notes_id(notes);
        }
        Ok(())
    }

    /// What follows the type `metadata` in a call.
    pub fn metadata_argument(&mut self) -> Result<ConstId> {
        if matches!(self.token.kind, Kind::Meta | Kind::Punct(b'!')) {
            return self.node().map(|node| self.node_as_argument(node));
        }
        let ty = self.value_type()?;
        self.read_operand(ty)?;
        Ok(self.add_constant(TypeId::METADATA, ConstKind::Metadata("".into())))
    }

    /// A constant that gets its text once the node can be read.
    pub fn node_as_argument(&mut self, node: Node) -> ConstId {
        let id = self.reserve_constant(TypeId::METADATA);
        self.nodes.arguments.push((id, node));
        id
    }

    fn tree(&mut self, node: Node, depth: u32) -> Result<Metadata> {
        self.visit_node(node, |p| {
            if depth == DEEPEST || !p.eat(b'!') {
                return Ok(Metadata::Other);
            }
            if p.token.kind == Kind::String {
                let token = p.bump();
                let text = p.text(token);
                let text = String::from_utf8(super::lexer::unescape(&text[1..text.len() - 1]));
                return Ok(
                    text.map_or_else(|error| Metadata::Bytes(error.into_bytes()), Metadata::String)
                );
            }
            let mut items = Vec::new();
            p.need(b'{')?;
            p.list(b'}', |p| p.tree_item(depth).map(|item| items.push(item)))?;
            Ok(Metadata::Node(items))
        })
    }

    fn tree_item(&mut self, depth: u32) -> Result<Metadata> {
        if self.eat_word("null") {
            return Ok(Metadata::Other);
        }
        if matches!(self.token.kind, Kind::Meta | Kind::Punct(b'!')) {
            let node = self.node()?;
            return self.tree(node, depth + 1);
        }
        let id = self.typed_constant()?;
        let constant = self.module.constant(id);
        Ok(match (&constant.kind, constant.ty) {
            (&ConstKind::Int(value), _) => Metadata::Int(value as u64),
            (&ConstKind::Float(bits), TypeId::F32) => {
                Metadata::Float(f32::from_bits(bits as u32).into())
            }
            (&ConstKind::Float(bits), TypeId::F64) => Metadata::Float(f64::from_bits(bits)),
            (&ConstKind::Function(id), _) => Metadata::Function(id),
            (_, ty) => Metadata::Typed(ty),
        })
    }

    fn read_notes(&mut self, written: WrittenNotes) -> Result<Notes> {
        let mut tree = |node: Option<Node>| node.map_or(Ok(Metadata::Other), |n| self.tree(n, 0));
        let ranges = |tree: Metadata| -> Vec<IntRange> {
            let range =
                |p: &[Metadata]| Some(IntRange { low: p[0].as_int()?, high: p[1].as_int()? });
            tree.items().chunks_exact(2).filter_map(range).collect()
        };
        let fpmath = match tree(written.fpmath)?.items() {
            [Metadata::Float(ulps)] if *ulps > 0.0 => Some(*ulps as f32),
            _ => None,
        };
        // The ranges go once round the circle of values in order, so this one covers them all.
        let listed = ranges(tree(written.range)?);
        let cover = listed.first().zip(listed.last()).map(|(a, b)| IntRange { high: b.high, ..*a });
        let range = cover.filter(|range| range.low != range.high).or(written.call_range);
        let excluded = ranges(tree(written.excluded_spaces)?);
        let excluded =
            (0..32).filter(|space| excluded.iter().any(|r| (r.low..r.high).contains(space)));
        let tags = tree(written.mmra)?;
        let tag = |node: &Metadata| match node.items() {
            [Metadata::String(prefix), Metadata::String(suffix)] => {
                Some((prefix.clone(), suffix.clone()))
            }
            _ => None,
        };
        let mmra = tags.items().iter().chain([&tags]).filter_map(tag).collect();
        let tbaa = written.tbaa.map_or(Ok(0), |tag| self.type_family(tag))?;
        let hints =
            written.looping.map_or(Ok(Metadata::Other), |node| self.tree(node, DEEPEST - 3))?;
        let copies = |hint: &Metadata| match (hint.items().first()?.as_str()?, hint.items().get(1))
        {
            ("llvm.loop.unroll.disable" | "llvm.loop.disable_nonforced", _) => Some(1),
            ("llvm.loop.unroll.enable" | "llvm.loop.unroll.full", _) => Some(0),
            ("llvm.loop.unroll.count", count) => Some((count?.as_int()? as u32).max(1)),
            _ => None,
        };
        Ok(Notes {
            unroll: hints.items().iter().find_map(copies),
            tbaa,
            fpmath,
            range,
            excluded_spaces: excluded.map(|space| 1 << space).sum(),
            mmra,
        })
    }

    pub fn resolve_metadata(&mut self) -> Result<()> {
        let Nodes { mentioned, defined, .. } = &self.nodes;
        let missing = mentioned.iter().filter(|(number, _)| !defined.contains_key(number));
        if let Some((number, &pos)) = missing.min_by_key(|(_, pos)| **pos) {
            return Err(Error::new(pos, format!("`!{number}` is not defined")));
        }
        for (name, node) in std::mem::take(&mut self.nodes.named) {
            let tree = self.tree(node, 0)?;
            self.module.named_metadata.push((name, tree));
        }
        for (id, name, node) in std::mem::take(&mut self.nodes.of_functions) {
            let tree = self.tree(node, 0)?;
            self.module.functions[id.index()].metadata.push((name, tree));
        }
        for (index, node) in std::mem::take(&mut self.nodes.addresses) {
            if let [Metadata::Int(low), Metadata::Int(end)] = *self.tree(node, 0)?.items() {
                self.module.globals[index].address = (end == low.wrapping_add(1)).then_some(low);
            }
        }
        for (id, node) in std::mem::take(&mut self.nodes.arguments) {
            let tree = self.tree(node, DEEPEST - 2)?;
            let text = tree.items().first().unwrap_or(&tree).as_str().unwrap_or_default();
            self.module.consts[id.index()].kind = ConstKind::Metadata(text.into());
        }
        for written in in_order(std::mem::take(&mut self.nodes.notes)) {
            let notes = self.read_notes(written)?;
            self.module.notes.push(notes);
        }
        self.resolve_locations()
    }
}
