//! Reads a large module's functions on several threads.
//!
//! The text is cut where a line starts a definition. Each part is read into tables of its own, and
//! those are merged in order, so that everything gets the number that one reader would give it. A
//! cut is only a guess: if any part fails, or does not end at the next cut, one reader does it all.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::lexer;
use super::nodes::in_order;
use super::parser::Parser;
use crate::{
    AttrsId, Callee, Const, ConstId, ConstKind, FuncId, Function, LocationId, Module, NotesId, Op,
    ParamAttrs, ScopeId, TypeId, Value,
};

/// A smaller part is read before a thread would have paid for its start.
const LEAST_PART: usize = 128 << 10;

/// Where the parts start, and where the last ends. There are none if one reader is better.
pub fn cuts(text: &str) -> Vec<usize> {
    if text.len() < 2 * LEAST_PART || rayon::current_num_threads() == 1 {
        return Vec::new();
    }
    cuts_every(text, LEAST_PART.max(text.len() / rayon::current_num_threads() / 4))
}

fn cuts_every(text: &str, bytes: usize) -> Vec<usize> {
    let text = text.as_bytes();
    let next =
        |from: usize| Some(from + memchr::memmem::find(text.get(from..)?, b"\ndefine ")? + 1);
    let mut cuts: Vec<usize> = std::iter::successors(next(0), |cut| next(cut + bytes)).collect();
    let end = memchr::memmem::rfind(text, b"\n}").map(|brace| brace + 2);
    cuts.extend(end.filter(|&end| cuts.last().is_some_and(|&last| last < end)));
    if cuts.len() > 2 { cuts } else { Vec::new() }
}

/// The module, unless anything is amiss.
pub fn read(text: &str, cuts: &[usize]) -> Option<Module> {
    let token_at = |cut: usize| lexer::token(text.as_bytes(), cut);
    let (first, last) = (token_at(*cuts.first()?), token_at(*cuts.last()?));
    let mut whole = Parser::new(text);
    whole.items_before(first.start).ok().filter(|()| whole.token.start == first.start)?;
    let read_part = |ends: &[usize]| {
        let (mut part, end) = (whole.for_part(), token_at(ends[1]).start);
        part.token = token_at(ends[0]);
        while part.token.start < end && matches!(part.word(), "define" | "declare") {
            part.function().ok()?;
        }
        (part.token.start == end).then_some(part)
    };
    let parts: Option<Vec<Parser>> = cuts.par_windows(2).map(read_part).collect();
    let known_types = whole.module.types.count();
    for part in parts? {
        whole.merge(part, known_types)?;
    }
    whole.token = last;
    whole.items().ok()?;
    whole.link().ok()
}

/// By a part's numbers, the module's.
#[derive(Default)]
struct Numbers {
    types: Vec<TypeId>,
    constants: Vec<ConstId>,
    scopes: Vec<ScopeId>,
    attrs: Vec<AttrsId>,
    notes: Vec<NotesId>,
    locations: Vec<LocationId>,
    first_asm: u32,
}

impl<'a> Parser<'a> {
    /// One that knows the same types, and nothing else.
    fn for_part(&self) -> Parser<'a> {
        let mut part = Parser::new(self.source);
        part.module.data_layout = self.module.data_layout.clone();
        part.module.types = self.module.types.clone();
        part.module.layouts = self.module.layouts.clone();
        part.type_state = self.type_state.clone();
        part.has_byte_types = self.has_byte_types;
        part
    }

    fn merge(&mut self, mut part: Parser<'a>, known_types: usize) -> Option<()> {
        let types = (0..known_types as u32).map(TypeId).collect();
        let mut numbers =
            Numbers { types, first_asm: self.module.asms.len() as u32, ..Numbers::default() };
        for index in known_types..part.module.types.count() {
            let mut ty = part.module.types[TypeId(index as u32)].clone();
            ty.parts_mut().for_each(|it| *it = numbers.types[it.index()]);
            numbers.types.push(self.intern(ty).ok()?);
        }
        let first_function = self.module.functions.len() as u32;
        self.merge_constants(&mut part, &mut numbers, first_function)?;
        let Parser { module, groups, nodes, has_byte_types, .. } = part;
        numbers.scopes =
            module.scopes.into_iter().map(|name| self.scope_named(name)).collect::<Option<_>>()?;
        let attrs = in_order(groups.of_calls).map(|written| self.call_attrs(written));
        numbers.attrs = [AttrsId(0)].into_iter().chain(attrs).collect();
        let notes = in_order(nodes.notes).map(|written| self.nodes.notes_id(written));
        numbers.notes = [NotesId(0)].into_iter().chain(notes).collect();
        let locations = in_order(nodes.locations).map(|node| self.nodes.location(node));
        numbers.locations = [LocationId::NONE].into_iter().chain(locations).collect();
        for (number, pos) in nodes.mentioned {
            self.nodes.mentioned.entry(number).or_insert(pos);
        }
        for (id, name, node) in nodes.of_functions {
            self.nodes.of_functions.push((FuncId(first_function + id.0), name, node));
        }
        self.groups.of_functions.extend(groups.of_functions);
        self.module.asms.extend(module.asms);
        self.has_byte_types |= has_byte_types;
        self.module.functions.extend(module.functions.into_iter().map(|it| numbers.function(it)));
        Some(())
    }

    fn merge_constants(
        &mut self,
        part: &mut Parser<'a>,
        numbers: &mut Numbers,
        first_function: u32,
    ) -> Option<()> {
        let symbols: FxHashMap<_, _> =
            part.symbols.list.iter().map(|it| (it.address, it.first)).collect();
        let arguments: FxHashMap<_, _> = part.nodes.arguments.iter().copied().collect();
        for (Const { ty, mut kind }, id) in part.module.consts.drain(..).zip((0..).map(ConstId)) {
            let ty = numbers.types[ty.index()];
            if let ConstKind::Expr { op, .. } = &mut kind {
                numbers.op(op);
            }
            if let ConstKind::Aggregate(items) | ConstKind::Expr { operands: items, .. } = &mut kind
            {
                items.iter_mut().for_each(|item| *item = numbers.constants[item.index()]);
            }
            numbers.constants.push(match (symbols.get(&id), arguments.get(&id), kind) {
                (Some(&name), _, ConstKind::Function(own)) => {
                    let function = ConstKind::Function(FuncId(first_function + own.0));
                    self.define_symbol(name, ty, function).ok()?
                }
                (Some(&name), ..) => self.use_symbol(name, ty).ok()?,
                (_, Some(&node), _) => self.node_as_argument(node),
                (.., kind) => self.add_constant(ty, kind),
            });
        }
        Some(())
    }
}

impl Numbers {
    fn ty(&self, ty: &mut TypeId) {
        *ty = self.types[ty.index()];
    }

    fn param_attrs(&self, attrs: &mut ParamAttrs) {
        attrs.types_mut().for_each(|ty| self.ty(ty));
    }

    fn op(&self, op: &mut Op) {
        match op {
            Op::Gep { source: ty } | Op::Alloca { allocated: ty, .. } => self.ty(ty),
            Op::Call(Callee::Asm(id), _) => id.0 += self.first_asm,
            _ => op.scope_mut().into_iter().for_each(|scope| *scope = self.scopes[scope.index()]),
        }
    }

    fn function(&self, mut function: Function) -> Function {
        self.ty(&mut function.result);
        self.param_attrs(&mut function.result_attrs);
        function.location = self.locations[function.location.index()];
        for param in &mut function.params {
            self.ty(&mut param.ty);
            self.param_attrs(&mut param.attrs);
        }
        for inst in &mut function.insts {
            self.op(&mut inst.op);
            self.ty(&mut inst.ty);
            (inst.notes, inst.location) =
                (self.notes[inst.notes.index()], self.locations[inst.location.index()]);
        }
        for operand in &mut function.operand_pool {
            if let Value::Const(id) = operand {
                *id = self.constants[id.index()];
            }
        }
        for site in &mut function.call_sites {
            site.attrs = self.attrs[site.attrs.index()];
            site.args
                .iter_mut()
                .chain([&mut site.result])
                .for_each(|attrs| self.param_attrs(attrs));
        }
        function
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EVERY_CONSTRUCT: &str = include_str!("../../tests/bitcode/every-construct.ll");

    /// All of a module but its hash tables, whose order depends on their history.
    fn contents(module: &Module) -> String {
        let types: Vec<_> =
            (0..module.types.count() as u32).map(|id| &module.types[TypeId(id)]).collect();
        format!("{types:?} {:#?}", Module { types: Default::default(), ..module.clone() })
    }

    #[test]
    fn a_module_read_in_parts_is_the_one_that_a_single_reader_makes() {
        let (start, end) =
            (EVERY_CONSTRUCT.find("define amdgpu_kernel"), EVERY_CONSTRUCT.find("attributes #0"));
        let kernel = &EVERY_CONSTRUCT[start.unwrap()..end.unwrap()];
        let other = r#"define <3 x i5> @other.one(ptr byval([9 x i5]) %p) {
fence syncscope("else") acquire
call void asm "", ""(), !dbg !6
call void %p() #0
ret <3 x i5> <i5 1, i5 2, i5 1>
}
"#;
        let copy = kernel.replace("@kernel(", "@copy(");
        let text = EVERY_CONSTRUCT.replace(kernel, &[other, kernel, &copy].concat());
        let cuts = cuts_every(&text, 1);
        assert_eq!(cuts.len(), 5);
        let whole = crate::read(text.as_bytes()).unwrap();
        assert_eq!(contents(&read(&text, &cuts).unwrap()), contents(&whole));
    }

    #[test]
    fn a_cut_in_a_string_or_an_error_in_a_part_leaves_the_work_to_a_single_reader() {
        let function =
            |name: &str, body: &str| format!("\ndefine void @{name}() {{\n{body}\nret void\n}}");
        let quoting = format!("call void asm \"{}\", \"\"()", function("inner", ""));
        for (second, body) in
            [("b", quoting.as_str()), ("a", ""), ("b", "store i32 %none, ptr null")]
        {
            let text = [function("a", ""), function(second, body), function("c", "")].concat();
            assert!(read(&text, &cuts_every(&text, 1)).is_none(), "{text}");
        }
    }
}
